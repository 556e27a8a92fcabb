// Angles and short offsets on the sphere. A position is [longitude, latitude] in degrees.

const METRES_PER_DEGREE = 111195; // Along a meridian, for a radius of 6,371 km.

/** Return `angleDeg` wrapped into [0, 360). */
export function wrapHeadingDeg(angleDeg) {
  return ((angleDeg % 360) + 360) % 360;
}

/** Return `angleDeg` wrapped into [-180, 180). */
export function wrapAngleDeg(angleDeg) {
  return wrapHeadingDeg(angleDeg + 180) - 180;
}

/** Return the position `eastM` and `northM` metres from (`lon`, `lat`), on the tangent plane. */
export function offsetLonLat([lon, lat], eastM, northM) {
  const metresPerDegreeLon = METRES_PER_DEGREE * Math.cos((lat * Math.PI) / 180);
  return [lon + eastM / metresPerDegreeLon, lat + northM / METRES_PER_DEGREE];
}
