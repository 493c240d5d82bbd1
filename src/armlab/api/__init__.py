"""The public Python API. Its types are its own, so that the engine's can change beneath them."""

from armlab.api.results import Comparison as Comparison
from armlab.api.results import Report as Report
from armlab.api.results import Session as Session
from armlab.api.results import grade as grade
from armlab.api.results import report as report
from armlab.api.results import runs as runs
from armlab.api.results import show as show
from armlab.api.running import plan as plan
from armlab.api.running import regrade as regrade
from armlab.api.running import resume as resume
from armlab.api.running import run as run
from armlab.api.running import run_async as run_async
from armlab.api.running import trial as trial
from armlab.api.sets import Function as Function
from armlab.api.sets import Mined as Mined
from armlab.api.sets import Set as Set
from armlab.api.sets import Task as Task
from armlab.api.sets import load_set as load_set
from armlab.api.sets import mine as mine
from armlab.engine.core.errors import ArmlabError as ArmlabError
