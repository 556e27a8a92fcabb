"""Where on the map is each pole, light and sign? After Krylov, Kenny and Dahyot (2018)."""
