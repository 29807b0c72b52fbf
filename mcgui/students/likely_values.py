"""Guessing, from a script's source code, Python expressions of `state` that may give its learned values.

It follows the observation that `step` and `reset` return through the script's assignments and calls, writing each
variable in terms of `state`. What the script then takes the maximum of is the likeliest.
"""

import ast
import copy
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mcgui.students.guest.values import Candidate
from mcgui.students.snapshots import nodes_of

MOST_CANDIDATES = 40
_DEEPEST_CALL, _MOST_NODES, _MOST_CALLS = 5, 250, 2000
_STATE, _ACTION, _UNKNOWN = "<state>", "<action>", "<unknown>"  # No variable of the script can have these names.
_ESTIMATE = "<estimate>"  # Stands for the name of what a TD error subtracts.
_CAR = "<car>"  # A keyword that marks a call of a function that reads the car's own state.
_Q = re.compile(r"(?i)(^|_)(q[12ab]?|qs|qhat|qval\w*|qtable|qnet\w*|dqn)(_|\d|$)|^(?-i:[a-z]*Q)|action_?val")
_REWARD = re.compile(r"(?i)rew|shap|^r$")
_POLICY_GRADIENT = re.compile(r"(?i)softmax|log_?prob|categorical|multinomial|^actor|reinforce")
_MAXIMA = re.compile(r"(?i).*(argmax|arg_max)\w*|a?max|nanmax|reduce_max")
_ACTION_VALUE = re.compile(f"{_Q.pattern}|value")
_STATE_VALUE = re.compile(r"(?i)(^|_)(v|vhat)(_|$)|value|critic|baseline")
_NOT_VALUES = re.compile(
    r"(?i)softmax|prob|logit|actor(?!_?critic)|random|\brand|sample|update\w*\(|learn\(|train\w*\(|zeros|reward|(?<!no_)(?<!requires_)grad"
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

Variables = dict[str, ast.expr]  # What each variable or attribute holds, in terms of `state`.


def likely_values(trees: Iterable[ast.Module], step_returns: int) -> list[Candidate]:
    """Expressions that may give the values of the script with these syntax trees, the likeliest first."""
    trees = list(trees)
    search = _searched(tuple(trees), step_returns)
    found = sorted(search.ranks, key=search.ranks.__getitem__)[:MOST_CANDIDATES]
    return [*_means_of_twins(found), *_learning_networks(found, search.names), *found, *_library_models(trees)]


def likely_policies(trees: Iterable[ast.Module], step_returns: int) -> list[Candidate]:
    """Expressions that may give the probabilities with which a script draws its actions."""
    return list(_searched(tuple(trees), step_returns).policies)


@functools.lru_cache(2)
def _searched(trees: tuple[ast.Module, ...], step_returns: int) -> "_Search":
    """The finished search of a script. It finds both values and policies, and takes a second for a long notebook."""
    return _Search(list(trees), reset_returns_info=step_returns == 5)


def _means_of_twins(candidates: list[Candidate]) -> Iterator[Candidate]:
    """Guess a script's values as the mean of two Q-tables named like Q1 and Q2, as in double learning."""
    for first, second in itertools.combinations(candidates, 2):
        texts = first.expression, second.expression
        differing = {"".join(sorted(pair)).lower() for pair in zip(*texts, strict=False) if pair[0] != pair[1]}
        is_alike = len(texts[0]) == len(texts[1]) and first[1:] == second[1:]
        if is_alike and differing in ({"12"}, {"ab"}, {"01"}) and (first.cell or differing != {"01"}):
            yield first._replace(expression=f"(np.asarray({texts[0]}) + np.asarray({texts[1]})) / 2")


def _learning_networks(candidates: list[Candidate], names: set[str]) -> Iterator[Candidate]:
    """Guesses at a DQN script's values, with its learning network put in place of its target network."""
    for candidate in candidates[:1]:
        for target in re.findall(r"\w*target\w*", candidate.expression)[:1]:
            twins = (
                target.replace("target", word).strip("_") for word in ("policy", "online", "local", "eval", "main", "")
            )
            for twin in names.intersection(twins):
                yield candidate._replace(expression=candidate.expression.replace(target, twin))


def _library_models(trees: list[ast.Module]) -> Iterator[Candidate]:
    """Expressions for the action values of Stable-Baselines3 models, whose training loops are not in the script."""
    nodes = [node for tree in trees for node in nodes_of(tree)]
    if not any(isinstance(node, ast.Name) and node.id == "VecNormalize" for node in nodes):
        for node in nodes:
            match node:
                case ast.Assign(
                    [model], ast.Call(ast.Name("DQN" | "PPO" | "A2C" as kind), [ast.Constant("MlpPolicy"), *_])
                ):
                    function = "q_net" if kind == "DQN" else "policy.predict_values"
                    yield Candidate(
                        f"{ast.unparse(model)}.{function}(torch.as_tensor(state)[None])", of_state=kind != "DQN"
                    )


def names_behind(expressions: Iterable[str], trees: Iterable[ast.Module]) -> list[str]:
    """The variables, and after a dot the attributes, that these expressions read, also in the functions they call."""
    functions = _functions_by_name(trees)
    names: set[str] = set()
    written = {"state", "action"}  # What is set on the way to the values is not learned.
    waiting: list[ast.AST] = [ast.parse(each, mode="eval") for each in expressions]
    waiting += [*functions["__call__"], *functions["__getitem__"]] if waiting else []  # These are called by no name.
    while waiting:
        nodes = list(ast.walk(waiting.pop()))
        local = {each.arg for each in nodes if isinstance(each, ast.arg)}
        local |= {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        attributes = [each for each in nodes if isinstance(each, ast.Attribute)]
        written |= {f".{each.attr}" for each in attributes if isinstance(each.ctx, ast.Store)}
        used = {each.id for each in nodes if isinstance(each, ast.Name)} - local
        used |= {f".{each.attr}" for each in attributes}
        waiting += [function for name in used - names for function in functions[name.lstrip(".")]]
        names |= used
    return sorted(names - written - {".state"})


def values_from_step(trees: list[ast.Module]) -> int:
    """Whether the script expects 4 or 5 results from `step`, by its use of `step` or `reset`. 0 if unknown."""
    if counts := {len(targets) for tree in trees for targets in step_targets(tree)} & {4, 5}:
        return max(counts)
    for node in (node for tree in trees for node in nodes_of(tree)):  # Where `step` gives five, `reset` gives two.
        match node:
            case ast.Subscript(call, ast.Constant(0)) if _is_call_of(call, "reset"):
                counts.add(5)
            case ast.keyword("render_mode"):
                counts.add(5)
            case ast.Assign([ast.Tuple([_, ast.Name(second)])], call) if _is_call_of(call, "reset"):
                counts.add(5 if re.match("_|info", second) else 4)
            case ast.Assign([ast.Name()], call) if _is_call_of(call, "reset"):
                counts.add(4)
    return max(counts, default=0)


def step_targets(tree: ast.Module) -> Iterator[list[ast.expr]]:
    """The variables into which each call of `step` is unpacked."""
    for node in nodes_of(tree):
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets) | ast.List(elts=targets)], value=value):
                if _is_call_of(value, "step") and not any(isinstance(each, ast.Starred) for each in targets):
                    yield targets


class _Search:
    """Walks a script's syntax tree, and ranks the expressions that may give its learned values."""

    def __init__(self, trees: list[ast.Module], reset_returns_info: bool) -> None:
        self.ranks: dict[Candidate, tuple[int, ...]] = {}
        self.policies: dict[Candidate, None] = {}  # In the order found.
        self._functions, self._reset_returns_info = _functions_by_name(trees), reset_returns_info
        self.names = {name for tree in trees for name in _names(tree)}
        # What such a script takes the maximum of are preferences or probabilities, unless it calls them Q.
        self._has_actor = any(map(_POLICY_GRADIENT.search, self.names))
        self._calls: list[ast.AST] = []  # The functions being followed.
        self._driving = 0  # How many of those step the car. Each is searched in its own right, with its own variables.
        for root in (node for tree in trees for node in nodes_of(tree) if isinstance(node, (ast.Module, *_FUNCTIONS))):
            self._root = "<module>" if isinstance(root, ast.Module) else root.name
            self._calls, self._calls_made = [root], 0
            steps = (each for each in ast.walk(root) if isinstance(each, ast.Call) and _is_call_of(each, "step"))
            self._actions = {_action_name(each.args[0]) for each in steps if each.args}
            self._follow(root.body, {})

    def _follow(self, statements: list[ast.stmt], variables: Variables) -> ast.expr | None:
        """Follow a script's statements symbolically, tracking `variables`. Returns the last `return`'s expression."""
        returned = None
        for statement in statements:
            match statement:
                case ast.Assign(targets=targets, value=value):
                    written = self._written(value, variables, _last_name(targets[0]))
                    for target in targets:
                        self._assign(target, written, variables)
                case ast.AnnAssign(target=target, value=ast.expr() as value):
                    self._assign(target, self._written(value, variables, _last_name(target)), variables)
                case ast.AugAssign(target=target, op=operator, value=value):
                    total = self._written(ast.BinOp(target, operator, value), variables)
                    self._assign(target, ast.Name(_UNKNOWN) if _has(total, _ACTION) else total, variables)
                case ast.Expr(ast.Call(func=ast.Attribute(value=ast.Name() as target, attr="append"), args=[item])):
                    self._assign(ast.Subscript(target, ast.Name(_ACTION)), self._written(item, variables), variables)
                case ast.Return(value=ast.expr() as value):
                    returned = self._written(value, variables)
                case ast.If(test=test, body=body, orelse=others):
                    written = self._written(test, variables)
                    match written, test:
                        case ast.Compare(value, [ast.Gt() | ast.GtE()]), ast.Compare(comparators=[ast.Name(best)]):
                            self._note(
                                value, "", is_maximised=_has(value, _ACTION) and bool(re.search("best|max", best))
                            )
                    returned = self._branch(written, body, others, variables) or returned
                case ast.For(target=target, iter=items, body=body):
                    self._written(items, variables)
                    variables |= dict.fromkeys(_names(target), ast.Name(_ACTION))
                    returned = self._follow(body, variables) or returned
                case ast.While(body=body) | ast.With(body=body) | ast.Try(body=body):
                    returned = self._follow(body, variables) or returned
                case ast.Expr(value=value):
                    self._written(value, variables)
        return returned

    def _branch(
        self, test: ast.expr, body: list[ast.stmt], others: list[ast.stmt], variables: Variables
    ) -> ast.expr | None:
        """Follow both branches of an `if` symbolically. A variable that depends on a test of the state keeps it."""
        chosen, other = dict(variables), dict(variables)
        returned = self._follow(body, chosen), self._follow(others, other)
        for name in chosen | other:
            values = [each[name] for each in (chosen, other) if name in each]
            known = [each for each in values if _has(each, _STATE) and not _has(each, _UNKNOWN)] or values
            variables[name] = known[0] if known[0] is not variables.get(name) else known[-1]
            if len(values) == 2 and values[0] is not values[1] and _is_plain(test):
                variables[name] = ast.IfExp(test, *values)
        return returned[0] or returned[1]

    def _assign(self, target: ast.expr, value: ast.expr, variables: Variables) -> None:
        """Record the expression that one of the script's variables holds from this statement on."""
        name = ast.unparse(target)
        if isinstance(target, ast.Tuple | ast.List):
            for index, each in enumerate(target.elts):
                self._note(_item(value, index), _last_name(each), is_maximised=False)
                self._assign(each, _item(value, index), variables)
        elif isinstance(target, ast.Subscript):
            holder = ast.unparse(target.value)
            if isinstance(target.value, ast.Name) and _is_plain(value, allowing=_ACTION) and _has(value, _ACTION):
                variables[holder] = _for_each_action(value)
            elif holder in variables and not _is_script_variable(variables[holder]):  # It is filled in bit by bit.
                variables[holder] = ast.Name(_UNKNOWN)
        elif name in self._actions and len(self._calls) == 1:
            variables[name] = ast.Name(_ACTION)
        elif name not in variables and name in map(ast.unparse, _variables_in(value)) and "state" not in name:
            return  # It is learned, as in w = w + update.
        elif _has(value, _STATE) or (len(self._calls) > 1 and isinstance(target, ast.Name)):
            variables[name] = value if sum(1 for _ in ast.walk(value)) < _MOST_NODES else ast.Name(_UNKNOWN)
        else:  # The guest finds it among the script's variables.
            variables.pop(name, None)

    def _written(self, node: ast.expr, variables: Variables, name: str = "") -> ast.expr:
        """Rewrite one of the script's expressions in terms of `state`, by substituting variables and inlining calls."""
        if isinstance(node, ast.Name | ast.Attribute) and (known := variables.get(ast.unparse(node))):
            return known
        if _is_cars_state(node):
            return ast.Name(_STATE)
        if isinstance(node, ast.Lambda):
            return node
        written = copy.copy(node)
        if isinstance(node, ast.ListComp | ast.GeneratorExp | ast.DictComp):
            loops = [name for each in node.generators for name in _names(each.target)]
            if not isinstance(node, ast.DictComp):
                self._written(node.elt, variables | dict.fromkeys(loops, ast.Name(_ACTION)), name)
            variables = {key: value for key, value in variables.items() if key not in loops}
        for field, part in ast.iter_fields(node):
            if isinstance(part, list):
                setattr(written, field, [self._part(each, variables) for each in part])
            else:
                setattr(written, field, self._part(part, variables))
        if isinstance(written, ast.Subscript) and isinstance(written.slice, ast.Constant):
            written = _item(written.value, written.slice.value)
        if isinstance(written, ast.Call):
            written = self._called(written, variables)
        match written:
            case ast.BinOp(target, ast.Sub(), estimate) if any(
                map(_REWARD.search, _names(target))
            ) and not _REWARD.search(name):
                if _text(estimate) in _text(target) and not _text(estimate).startswith(
                    "state"
                ):  # As in R + γ v(S′) − v(S).
                    self._note(estimate, _ESTIMATE, is_maximised=False)
        self._note(written, name, is_maximised=False)
        return written

    def _part(self, part: object, variables: Variables) -> object:
        """Rewrite one child of a syntax-tree node in terms of `state`."""
        if isinstance(part, ast.keyword):
            return ast.keyword(part.arg, self._written(part.value, variables))
        if isinstance(part, ast.comprehension):
            conditions = [self._written(each, variables) for each in part.ifs]
            return ast.comprehension(part.target, self._written(part.iter, variables), conditions, 0)
        return self._written(part, variables) if isinstance(part, ast.expr) else part

    def _called(self, call: ast.Call, variables: Variables) -> ast.expr:
        """Follow a call in the script: rank the argument of a `max` as likely values, and inline its functions."""
        name, owner = _last_name(call.func), call.func.value if isinstance(call.func, ast.Attribute) else None
        if _MAXIMA.fullmatch(name):
            for each in filter(None, [owner, *call.args[:1]]):
                self._note(each, "", is_maximised=not (name == "max" and not owner and len(call.args) > 1))
            for key in (each.value for each in call.keywords if isinstance(each.value, ast.Lambda)):
                actions = {each.arg: ast.Name(_ACTION) for each in key.args.args}
                self._note(self._written(key.body, variables | actions), "", is_maximised=True)
        if name in ("choice", "choices") and not self._driving:
            chances = [each.value for each in call.keywords if each.arg in ("p", "weights")] + call.args[1:2]
            self.policies |= {Candidate(_text(each), "", self._root): None for each in chances if _is_plain(each)}
        for function in self._functions[name]:
            drives = any(_is_call_of(each, "step") or _is_call_of(each, "reset") for each in ast.walk(function))
            if not (drives or _has(call, _STATE)) and any(map(_is_cars_state, ast.walk(function))):
                call.keywords = [*call.keywords, ast.keyword(_CAR, ast.Name(_STATE))]
            is_affordable = len(self._calls) < _DEEPEST_CALL and self._calls_made < _MOST_CALLS
            if (drives or _has(call, _STATE)) and function not in self._calls and is_affordable:
                self._calls.append(function)
                self._calls_made, self._driving = self._calls_made + 1, self._driving + drives
                returned = self._follow(function.body, _parameters(function, call, owner))
                self._calls.pop()
                self._driving -= drives
                if drives:  # Calling it again would move the car.
                    return returned or ast.Name(_UNKNOWN)
        if _is_call_of(call, "step") or (_is_call_of(call, "reset") and self._reset_returns_info):
            return ast.Tuple([ast.Name(_STATE), *[ast.Name(_UNKNOWN)] * 4])
        return ast.Name(_STATE) if _is_call_of(call, "reset") else call

    def _note(self, node: ast.expr, name: str, *, is_maximised: bool) -> None:
        """Rank an expression as a candidate for the script's values. `name` is the variable that it is assigned to."""
        parts: list[ast.expr] = [node] if isinstance(node, ast.Call | ast.Subscript | ast.ListComp | ast.BinOp) else []
        if is_maximised and isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Div):
            # Values may have noise or a bonus added, or be one of two tables.
            is_whole = not (_cell(node.left) or _Q.search(_last_name(node.left)))
            parts = [*(parts if is_whole else []), node.left, node.right]
        for part in (each for each in parts if _is_plain(each, allowing=_ACTION) and not self._driving):
            names = [name, _last_name(part)]
            whole = _for_each_action(part) if _has(part, _ACTION) else part
            text = _text(whole)
            if _NOT_VALUES.search(text) or any(_MAXIMA.fullmatch(each) for each in _names(part)):
                continue
            cell, is_target = _cell(whole), "target" in text.lower()
            is_named = any(map(_ACTION_VALUE.search, names)) or (name == _ESTIMATE and whole is not part)
            if is_named or (is_maximised and (not self._has_actor or any(map(_Q.search, _names(part))))):
                rank = not is_maximised, is_target, not cell, len(self.ranks)
                candidate = Candidate(text, cell, self._root)
                self.ranks[candidate] = min(rank, self.ranks.get(candidate, rank))
            is_state_value = _STATE_VALUE.search(names[1]) or (
                self._has_actor and re.fullmatch(r"(state_)?val(ue)?s?", name)
            )
            if not is_maximised and whole is part and (is_state_value or name == _ESTIMATE):
                self.ranks.setdefault(Candidate(text, cell, self._root, True), (2, is_target, 0, len(self.ranks)))


def _functions_by_name(trees: Iterable[ast.Module]) -> defaultdict[str, list[ast.FunctionDef | ast.AsyncFunctionDef]]:
    functions = defaultdict(list)
    for node in (node for tree in trees for node in nodes_of(tree) if isinstance(node, _FUNCTIONS)):
        functions[node.name].append(node)
    return functions


def _parameters(function: ast.FunctionDef | ast.AsyncFunctionDef, call: ast.Call, owner: ast.expr | None) -> Variables:
    """Bind a call's argument expressions to the function's parameters. `owner` is the object whose method it is."""
    names = [each.arg for each in function.args.args]
    given = [owner, *call.args] if owner and names[:1] == ["self"] else call.args
    if given and isinstance(starred := given[-1], ast.Starred):
        given = [*given[:-1], *(_item(starred.value, index) for index in range(2))]
    defaults = zip(reversed(names), reversed(function.args.defaults), strict=False)
    keywords = {each.arg: each.value for each in call.keywords if each.arg}
    return dict.fromkeys(names, ast.Name(_UNKNOWN)) | dict(defaults) | dict(zip(names, given, strict=False)) | keywords


def _item(value: ast.expr, index: object) -> ast.expr:
    """An expression for `value[index]`."""
    if isinstance(value, ast.Tuple) and isinstance(index, int) and 0 <= index < len(value.elts):
        return value.elts[index]
    return ast.Subscript(value, ast.Constant(index))  # type: ignore[arg-type]


def _for_each_action(value: ast.expr) -> ast.expr:
    """Build the syntax tree of a list that evaluates an expression once for each of the three actions."""
    value = copy.deepcopy(value)
    for node in ast.walk(value):
        if isinstance(node, ast.Name) and node.id == _ACTION:
            node.id = "action"
    return ast.ListComp(value, [ast.comprehension(ast.Name("action"), ast.parse("range(3)", mode="eval").body, [], 0)])


def _cell(node: ast.expr) -> str:
    """The source code of the indices with which an expression looks up a Q-table by the state, or ""."""
    match node:
        case ast.ListComp(item, [loop]):
            return f"[{inner} for {_text(loop.target)} in {_text(loop.iter)}]" if (inner := _cell(item)) else ""
        case ast.Call(ast.Attribute(attr="array" | "asarray") | ast.Name("list"), [values, *_]) | ast.List(
            [values, *_]
        ):
            return _cell(values)
        case ast.Subscript(value=table, slice=index) | ast.Call(func=ast.Attribute(table, "get"), args=[index, *_]):
            parts = [each for each in (index.elts if isinstance(index, ast.Tuple) else [index]) if _has(each, _STATE)]
            if _has(table, _STATE) and not _cell(table):
                return ""
            indices = ", ".join(filter(None, [_cell(table), *map(_text, parts)]))
            return indices and f"({indices},)"
        case ast.BinOp(left=part):
            return _cell(part)
    return ""


def _text(node: ast.expr) -> str:
    """Turn an expression's syntax tree into Python source that can be evaluated in the script's process."""
    text = re.sub(f"(, )?{_CAR}={_STATE}", "", ast.unparse(node))
    return text.replace(_STATE, "state").replace(_ACTION, "action")


def _action_name(node: ast.expr) -> str:
    """The variable that is given to `step`, perhaps as `int(a)`, `a.item()` or `[a]`."""
    match node:
        case ast.Call(ast.Name("int" | "float") | ast.Attribute(attr="array"), [inner]) | ast.List([inner]):
            return _action_name(inner)
        case ast.Call(ast.Attribute(inner, "item" | "numpy"), []):
            return _action_name(inner)
    return ast.unparse(node)


def _is_cars_state(node: ast.AST) -> bool:
    """Whether an expression reads the environment's own state, as `env.state` and `env.unwrapped.state` do."""
    return (
        isinstance(node, ast.Attribute)
        and node.attr == "state"
        and bool(re.search("(?i)env|unwrapped", _last_name(node.value)))
    )


def _names(node: ast.AST) -> Iterator[str]:
    """The names of all variables and attributes in a piece of code."""
    for each in ast.walk(node):
        if isinstance(each, ast.Name | ast.Attribute):
            yield each.id if isinstance(each, ast.Name) else each.attr


def _variables_in(node: ast.expr) -> Iterator[ast.expr]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))


def _last_name(node: ast.expr) -> str:
    """The last identifier in an expression, such as `Q` in `agent.Q[s]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=ast.Attribute(value=inner, attr="predict" | "forward" | "get" | "sum" | "item" | "dot")):
            return _last_name(inner)
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return _last_name(inner)
    return ""


def _has(node: ast.AST, name: str) -> bool:
    return any(isinstance(each, ast.Name) and each.id == name for each in ast.walk(node))


def _is_plain(node: ast.expr, allowing: str = "") -> bool:
    """Whether an expression depends on the state, and on no unknown variable or action other than `allowing`."""
    return _has(node, _STATE) and not any(_has(node, each) for each in (_UNKNOWN, _ACTION) if each != allowing)


def _is_script_variable(node: ast.expr) -> bool:
    """Whether an expression is a variable or attribute of the script that does not depend on the state."""
    return isinstance(node, ast.Name | ast.Attribute) and not _has(node, _STATE)


def _is_call_of(node: ast.AST, method: str) -> bool:
    """Whether a node calls an environment's `step` or `reset`, and not an agent's or optimiser's of that name."""
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == method):
        return False
    if re.search("(?i)agent|learner|policy|actor|sched|optim", _last_name(node.func.value)):
        return False
    return len(node.args) + len(node.keywords) == 1 if method == "step" else not node.args
