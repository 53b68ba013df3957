"""The LightningModules. Each trains under a stock Trainer, and exports a plain torch stage for a monitor."""

from faultshot.models.autoencoders import FeatureAutoencoder, FrameAutoencoder
from faultshot.models.bigan import BiGAN
from faultshot.models.cdbn import CDBN
from faultshot.models.dcae import DCAE
from faultshot.models.esn_vae import ESNVAE
from faultshot.models.multires import MultiResolutionClassifier
from faultshot.models.sound_classifier import MobileFaceNetClassifier

__all__ = [
    "CDBN",
    "DCAE",
    "ESNVAE",
    "BiGAN",
    "FeatureAutoencoder",
    "FrameAutoencoder",
    "MobileFaceNetClassifier",
    "MultiResolutionClassifier",
]
