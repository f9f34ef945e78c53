from .commands.run import run_experiment as run_experiment
from .models.belief_rules.ensembles import BRBAdaBoostRegressor as BRBAdaBoostRegressor
from .models.belief_rules.ensembles import BRBBaggingRegressor as BRBBaggingRegressor
from .models.belief_rules.estimators import BRBClassifier as BRBClassifier
from .models.belief_rules.estimators import BRBRegressor as BRBRegressor
from .models.cascade.estimators import BoostingCascadeClassifier as BoostingCascadeClassifier
from .models.cascade.estimators import BoostingCascadeRegressor as BoostingCascadeRegressor
from .models.cascade.estimators import DeepBeliefCascadeClassifier as DeepBeliefCascadeClassifier
from .models.cascade.estimators import DeepBeliefCascadeRegressor as DeepBeliefCascadeRegressor
from .models.cascade.transformer import DBNFeatureExtractor as DBNFeatureExtractor
from .models.dbn.estimators import DBNClassifier as DBNClassifier
from .models.dbn.estimators import DBNRegressor as DBNRegressor
from .models.dynamic_dbn.estimator import DynamicDBNClassifier as DynamicDBNClassifier
from .models.fuzzy.ensemble import FuzzyEnsembleDBNClassifier as FuzzyEnsembleDBNClassifier
from .models.fuzzy.network import FuzzyNeuralClassifier as FuzzyNeuralClassifier
from .neural_network.rbm import RBM as RBM
from .persistence.model_file import load as load
from .persistence.model_file import save as save
from .persistence.onnx_export.export import to_onnx as to_onnx
from .utils.errors import GoalWarning as GoalWarning
from .utils.errors import InputError as InputError
from .utils.errors import ShiftWarning as ShiftWarning

__version__: str
