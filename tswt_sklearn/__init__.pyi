from . import datasets as datasets
from . import evaluation as evaluation
from . import experiments as experiments
from . import plot as plot
from . import report as report
from .classifier import TextureClassifier as TextureClassifier
from .defects import DefectDetector as DefectDetector
from .dominant import DominantChannelClassifier as DominantChannelClassifier
from .embedding import TextureEmbedding as TextureEmbedding
from .energy import WaveletPacketEnergy as WaveletPacketEnergy
from .features import TextureFeatures as TextureFeatures
from .persistence import load_model as load_model
from .persistence import save_model as save_model
from .pruning import BottomUpPruner as BottomUpPruner
from .pruning import PyramidDecomposer as PyramidDecomposer
from .pruning import TopDownPruner as TopDownPruner
from .regions import dense_features as dense_features
from .regions import region_features as region_features
from .regressor import TextureRegressor as TextureRegressor
from .scorers import neg_structural_entropy as neg_structural_entropy
from .scorers import strict_accuracy as strict_accuracy
from .segmenter import TextureSegmenter as TextureSegmenter
from .stability import structural_entropy as structural_entropy
from .stability import structure_vectors as structure_vectors
from .templates import StructureTemplateClassifier as StructureTemplateClassifier

__version__: str
