import torch
from torch.nn import functional

from streetlore.tasks.courier.models.encoder import ViewEncoder


def test_features_and_gradients_equal_those_of_plain_layers_on_standardised_pixels():
    torch.manual_seed(0)
    encoder, views = ViewEncoder(8), torch.randint(256, (3, 84, 84, 3), dtype=torch.uint8)
    pixels = (views.permute(0, 3, 1, 2).float() - 118) / 64
    feature_maps = encoder.conv2(encoder.conv1(pixels).relu()).relu()
    dense_outputs = encoder.dense(feature_maps.permute(0, 2, 3, 1).flatten(1))

    actual, expected = (
        [features, *torch.autograd.grad(features.sum(), encoder.parameters())]
        for features in (encoder(views), functional.layer_norm(dense_outputs, (8,)).relu())
    )

    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
