"""The one table of names that rules go by, matched by whole words."""

import ast
import re

from reviewer.analysis.syntax import last_name

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


class Words:
    """A set of words, written with spaces between them."""

    def __init__(self, listed: str) -> None:
        self._words = frozenset(listed.split())

    def __contains__(self, name: str | None) -> bool:
        """Whether the whole name is in the set, but for leading underscores."""
        return (name or "").lstrip("_") in self._words

    def fits(self, *names: str | None) -> bool:
        """Whether any whole word of any name is in the set."""
        return any(not self._words.isdisjoint(words(name)) for name in names)


def words(name: str | None) -> list[str]:
    """`show` and `ir` for both `show_ir` and `ShowIR`."""
    return [word.lower() for word in _WORD.findall(name or "")]


def spellings(*code: ast.AST) -> list[str]:
    """Every name and string in `code`."""
    nodes = (node for each in code for node in ast.walk(each))
    texts = (last_name(node) or getattr(node, "value", None) for node in nodes)
    return [text for text in texts if isinstance(text, str)]


# A function or an option that is there for debugging.
DEBUGGING = Words("debug debugger debugging dbg pdb breakpoint interactive repl")
# A function or an option that is there to print.
PRINTING = Words(
    "print prints pprint printer printing show dump display disp echo summary summarize summarise "
    "report reporter describe explain usage verbose verbosity progress logger bench benchmark "
    "profile stdout"
)
# A function that may be there to print. These also name operators.
REPORTING = Words(
    "log list info trace warn warning error write emit help stats status callback inspect notify"
)
# An option that turns output on or off.
SWITCH = Words("quiet silent log logging environ getenv dry isatty")
# A condition that tests for a failure.
FAILURE = Words("returncode allclose equal fail failed error errors mismatch")
# A context manager that expects an error or a warning.
EXPECTATION = Words("raises warns warnings deprecated")
# A value that is printed as a result.
MEASUREMENT = Words(
    "benchmark diff elapsed perf profiler report reports summaries summary timer version"
)
# A file of benchmarks.
BENCHMARK = Words("bench benchmark")
# A test of how a value is shown.
SHOWING = Words("repr str")
# The function that a command starts in.
ENTRY_POINT = Words("main cli")
# A condition on the command line.
COMMAND_LINE = Words("argv")
# A table of global names or of environment variables.
NAMESPACE = Words("builtins dict environ globals vars")

# A context manager or a decorator that may handle an error.
CATCHING = Words(
    "raises suppress suppressed catch ignore expect expected xfail retry stack swallow fallback "
    "safe try errors warns deprecated"
)
# A function that runs a callback, and keeps its error from the caller.
DETACHING = Words("raises submit thread process timer gather task async retry")
# A decorator that reads a function's source, and makes its prints part of what it builds.
COMPILING = Words("script script_method jit prim_func function")
# A decorator that makes a getter.
PROPERTY = Words("property abstractproperty cachedproperty classproperty lazyproperty")
# A decorator under which a later definition of the same name adds to this one.
OVERLOADING = Words("overload register dispatch singledispatch singledispatchmethod setter")

# The dictionary of a model's weights, or its getter, with all the words run together.
MODEL_PARAMETERS = Words("params parameters getparams getparameters")

# A test, or a file or folder of tests.
TEST = Words("test tests")
# Words that are one letter from "test".
NOT_A_TYPO_OF_TEST = Words("text best rest nest west tent est")
# The first word of a function that checks something.
CHECKING = Words("assert assertion verify check checker compare validate raises")
# The last word of such a function.
COMPARING = Words("compare")
# A function or a file that is switched off, or has another purpose than testing.
NOT_A_TEST = Words(
    "main bench benchmark benchmarks benchmarking perf profile demo example examples manual "
    "manually disable disabled skip skipped debug helper helpers util utils base mixin abstract "
    "broken todo wip tune train"
)
# The same, as the first word or the first two run together.
NOT_A_TEST_AT_START = Words(
    "notest nottest xtest xxtest xxxtest donttest donot setup teardown gen generate regen "
    "regenerate"
)
# The first word of a function that prepares or runs tests.
CHORE = Words("pytest run get make create init update")
# The type of an argument that a pytest plugin supplies.
FIXTURE = Words("fixture")
# The last word of a function that checks the machine.
ENVIRONMENT = Words("env environment")

# A constant that says which TVM, or which of its features, is installed.
TVM_FLAG = Words("has have tvm relax relay")
# A condition on a release.
VERSION = Words("version")
# A variable that holds TVM's version, as two neighbouring words run together.
TVM_VERSION = Words("tvmver tvmversion")

# A converter's parameters, where its place in a convert map does not show what they are.
OPERANDS = Words("inputs operands")
ATTRIBUTES = Words("attr attrs attributes kwargs")
WEIGHTS = Words("params graph_params param_dict get_params")
OPERAND_DTYPES = Words("input_types")
GRAPH_NODE = Words("node")
AFTER_OPERANDS = Words("attr attrs attributes input_types params")
# The parameters that come before those.
CONTEXT = Words("self cls bb builder block_builder ctx")
# The first parameter of a pass or of an operator's hook, which is no converter.
COMPILER_SUBJECT = Words("attrs call expr func mod")
# The parameter of a helper that is the data, and not a weight.
DATA = Words("x data tensor input input_tensor input_data")
# A function that raises unless its argument passes a test.
VALIDATING = Words("assert check ensure require validate verify")
# A function that tests whether dimensions are static.
STATIC = Words("static symbolic dynamic")
# A dimension that grows with the input.
SEQUENCE = Words("seq seqlen sequence len length time timesteps steps tokens frames")
# A field, function or string that has to do with a dtype, or with a rank.
DTYPE = Words("dtype dtypes")
FLOAT = Words("float bfloat")
NUMBER_TYPE = Words("int uint float bfloat bool")
RANK = Words("shape ndim ndims dim dims rank scalar")
# Quantised values, a table with an entry for each of them, a tensor of booleans, and positions.
QUANTIZED = Words("qnn quant quantize quantized dequantize requantize qlinear zp")
LOOKUP_TABLE = Words("lut")
MASK = Words("mask masks")
INDEX = Words("id ids idx index indexes indices position positions")
# An operator with one output for each slice, whose exporter has had to fix the dimension.
UNBINDING = Words("unbind unstack")
# An operator with operands that are always float32. `q` is for QLinearConv and the like.
FLOAT32_OPERATOR = Words(
    "q qlinear quant quantize quantized dequantize requantize nms suppression resize upsample"
)
# A number that is positive, or a list, or that uses 0 for "not set".
NEVER_ZERO = Words(
    "axes batch batches block blocks channel channels count counts depth dilation dilations dims "
    "divisor dtype factor factors group groups height kernel kernels layer layers length lengths "
    "num pads rank rate rates ratio ratios sampling scale scales shape shapes size sizes step "
    "steps stride strides type unit units width widths"
)
# A limit, for which None does not mean 0.
BOUND = Words("amin amax min max minimum maximum end high low lower stop threshold upper")
# Another number that may be 0. A slice's `begin` and `start` mean the same as None then.
MAY_BE_ZERO = Words(
    "alpha axis beta correction diagonal dim exponent fill gamma idx index keepdim keepdims "
    "offset ord p power shift val value"
)
SLICE_START = Words("begin start")
# The table of a traced model's `nn.Module`s.
SUBMODULES = Words("modules")
# A keyword that any number may be passed as, as in `const(value=...)`.
ANY_VALUE = Words("value")
# A variable or a function that holds a convert map.
CONVERT_MAP = Words(
    "map maps mapping mappings opmap convert converts converter converters table tables "
    "op ops operator operators"
)
