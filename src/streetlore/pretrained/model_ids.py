"""Hugging Face ids of the default pretrained models, importable without PyTorch."""

DETR_MODEL_ID = "facebook/detr-resnet-50"
RESNET_MODEL_ID = "microsoft/resnet-18"
OWL_VIT_MODEL_ID = "google/owlvit-base-patch32"
