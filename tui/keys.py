"""Every action that has a key. The key bar, help, the palette and `[keys]` in config.toml all use this."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from textual.app import App
from textual.binding import Binding, BindingType
from textual.keys import format_key
from textual.screen import Screen

from armlab.engine.core.limits import MOST_MARKS
from armlab.engine.text.strings import suggest


class Action(NamedTuple):
    keys: str
    label: str  # for the key bar; empty keeps it out
    help: str
    call: str = ""  # the Textual action; if empty, `x.y` calls `action_y`


GROUPS = {
    "pick": "Sets",
    "review": "Review",
    "form": "Forms",
    "runs": "Runs",
    "watch": "Watch",
    "wall": "Wall",
    "session": "Session",
    "rule": "Rulings",
    "pair": "Pairs",
    "grade": "Grade",
    "results": "Results",
    "task": "Task",
    "replay": "Replay",
    "go": "Go to",
    "lab": "Everywhere",
    "move": "Moving",
}

# The key bar shows as many as fit, in this order.
ACTIONS = {
    "pick.start": Action("s,ctrl+s", "Start", "Start the run, after a look at its cost"),
    "pick.new": Action("n", "New", "Build a new experiment, step by step"),
    "pick.trial": Action("t", "Try", "Try one task on every arm"),
    "pick.tick": Action("space", "Tick", "Tick or untick an arm or a task"),
    "pick.tick_all": Action("a", "All", "Tick all, or none"),
    "pick.add_arm": Action("A", "Add", "Add an arm"),
    "pick.change_arm": Action("e", "Edit", "Change this arm"),
    "pick.copy_arm": Action("c", "Copy", "Copy this arm"),
    "pick.remove_arm": Action("d", "", "Remove this arm"),
    "pick.review": Action("v", "Review", "Review the tasks: keep, drop, edit or add"),
    "pick.mine": Action("M", "Mine", "Mine more tasks"),
    "pick.editor": Action("E", "Editor", "Open set.toml in $EDITOR, or from Tasks the task file"),
    "pick.baseline": Action("B", "Baseline", "Make this arm the baseline"),
    "pick.open": Action("o", "Open", "Open a set from any folder"),
    "pick.reload": Action("ctrl+r", "", "Read the sets' files again"),
    "review.keep": Action("space,1", "Keep", "Keep the task, and go on to the next"),
    "review.edit": Action("e,2", "Edit", "Edit the task, which also keeps it"),
    "review.drop": Action("d,3", "Drop", "Drop the task; mining will not bring it back"),
    "review.undo": Action("u", "Undo", "Take back the last change"),
    "review.add": Action("a", "Add", "Add a task"),
    "review.editor": Action("E", "Editor", "Open the task in $EDITOR"),
    "form.save": Action("ctrl+s", "", "Confirm a form, also from a field of several lines"),
    "runs.search": Action("slash", "Search", "Search runs, answers and tool calls"),
    "runs.compare": Action("c", "Compare", "Compare two runs: press it on the baseline, then on the other"),
    "runs.name": Action("N", "Name", "Give the run a name"),
    "runs.delete": Action("D", "Delete", "Delete the run, with its sessions and grades"),
    "runs.reuse": Action("u", "Reuse", "Start a run that reuses this one's unchanged sessions"),
    "runs.status": Action("f", "Status", "Filter by status"),
    "runs.kind": Action("t", "Kind", "Filter by kind of set"),
    "grade.met": Action("space", "Met", "This criterion is met; on to the next", "tick(True)"),
    "grade.unmet": Action("x", "Not met", "This criterion is not met; on to the next", "tick(False)"),
    "grade.untick": Action("backspace", "", "Go back one criterion, and clear it"),
    "pair.left": Action("1", "Left", "Prefer the answer on the left", "prefer('first')"),
    "pair.right": Action("2", "Right", "Prefer the answer on the right", "prefer('second')"),
    "pair.neither": Action("3", "Neither", "Prefer neither answer", "prefer('tie')"),
    "rule.correct": Action("1", "Correct", "Rule the answer correct", "rule('correct')"),
    "rule.partial": Action("2", "Partial", "Rule the answer partly correct", "rule('partial')"),
    "rule.wrong": Action("3", "Wrong", "Rule the answer wrong", "rule('wrong')"),
    "rule.undo": Action("u", "Undo", "Take back the last ruling"),
    "grade.skip": Action("s", "Skip", "Leave this answer for later"),
    "grade.citations": Action("c", "Cited", "Show the lines that the answer cites"),
    "grade.note": Action("n", "Note", "Write a note to go with the ruling"),
    **{
        f"grade.mark_{number}": Action(
            str(number + 3), "", f"Set or clear mark {number}", f"mark({number - 1})"
        )
        for number in range(1, MOST_MARKS + 1)
    },
    "grade.reveal": Action("v", "Reveal", "Reveal the arm and the transcript; the grade is then not blind"),
    "grade.raw": Action("t", "Raw", "Show the text as it was written, or as Markdown"),
    "grade.next": Action("right_square_bracket", "", "The next answer, graded or not", "turn(1)"),
    "grade.previous": Action("left_square_bracket", "", "The previous answer, graded or not", "turn(-1)"),
    "grade.judge": Action("J", "Judge", "Have a model judge the answers"),
    "results.figures": Action("f", "Figures", "Switch between the scoreboard and all the figures"),
    "results.plots": Action("v", "Plots", "Go to the next plot"),
    "results.caveats": Action("c", "Caveats", "Unfold or fold the caveats"),
    "results.previous_part": Action(
        "left_square_bracket", "Parts", "Go to the previous table or plot", "turn(-1)"
    ),
    "results.next_part": Action("right_square_bracket", "Parts", "Go to the next table or plot", "turn(1)"),
    "results.save": Action("e", "Export", "Save the report to a file"),
    "task.previous": Action("left_square_bracket", "Task", "The previous task", "turn(-1)"),
    "task.next": Action("right_square_bracket", "Task", "The next task", "turn(1)"),
    "task.next_arm": Action("a", "Arm", "Show the next arm beside its baseline"),
    "task.next_repetition": Action("n", "Repetition", "Show the next repetition"),
    "replay.play": Action("space", "Play", "Play or pause"),
    "wall.together": Action("a", "Together", "Start all sessions together, or as they ran"),
    "replay.step_back": Action("comma", "Step", "Go back one event", "step(-1)"),
    "replay.step": Action("full_stop", "Step", "Go on one event", "step(1)"),
    "replay.rewind": Action("less_than_sign,shift+left", "Seek", "Seek back", "nudge(-1)"),
    "replay.forward": Action("greater_than_sign,shift+right", "Seek", "Seek on", "nudge(1)"),
    "replay.slower": Action("minus", "Speed", "Play slower", "speed(-1)"),
    "replay.faster": Action("plus,equals_sign", "Speed", "Play faster", "speed(1)"),
    "replay.skip_idle": Action("i", "Skip idle", "Skip idle time, or keep true timing"),
    "replay.restart": Action("0", "", "Go to the start", "seek(False)"),
    "replay.finish": Action("dollar_sign", "", "Go to the end", "seek(True)"),
    "wall.mask": Action("m", "Mask", "Mask this run's arms, so that grades given on the wall are blind"),
    "watch.pause": Action("space", "Pause", "Pause the run, or let it go on"),
    "watch.resume": Action("s", "Resume", "Resume a run that was stopped"),
    "wall.zoom": Action(
        "z", "Zoom", "Give the whole screen to the wall, or to the large pane if it has the focus"
    ),
    "wall.reasoning": Action("o", "", "Unfold or fold reasoning"),
    "watch.cancel_session": Action("x", "", "Cancel this session"),
    "watch.cancel_run": Action("X", "Cancel run", "Cancel the run"),
    "session.search": Action("slash", "Search", "Search this session, folded parts too"),
    "session.next_match": Action("n", "Match", "Go to the next match", "match(1)"),
    "session.previous_match": Action("N", "Match", "Go to the previous match", "match(-1)"),
    "session.compare": Action("c", "Compare", "Show every arm on this task, side by side"),
    "session.replay_this": Action("P", "Replay this", "Replay just this session, or these side by side"),
    "session.fold_all": Action("o", "Unfold", "Unfold or fold everything"),
    "session.raw": Action("t", "", "Show the text as it was written, or as Markdown"),
    "session.next": Action("right_square_bracket", "", "Open the next session", "turn(1)"),
    "session.previous": Action("left_square_bracket", "", "Open the previous session", "turn(-1)"),
    "go.sets": Action("S", "", "Pick a set and start a run", "go('sets')"),
    "go.runs": Action("b", "", "Browse and search the runs", "go('runs')"),
    "go.watch": Action("w", "", "Watch the run", "go('watch')"),
    "go.grade": Action("g", "", "Grade the run's answers", "go('grade')"),
    "go.pairs": Action("A", "", "Compare the run's answers in pairs", "go('pairs')"),
    "go.results": Action("r", "", "See the run's results", "go('results')"),
    "go.replay": Action("p", "", "Replay the run", "go('replay')"),
    "go.recording": Action("R", "", "Replay one of the recorded runs that ship with armlab"),
    "lab.back": Action("escape", "", "Go back"),
    "lab.copy": Action("y", "", "Copy to the clipboard"),
    "lab.help": Action("question_mark,f1", "", "Show the keys"),
    "lab.command_palette": Action("ctrl+p,colon", "", "Open the command palette"),
    "lab.switch_theme": Action("ctrl+t", "", "Switch between light and dark"),
    "lab.quit": Action("q,ctrl+q,ctrl+c", "", "Quit"),
    "move.select": Action("enter", "Open", "Open, or fold and unfold"),
    "move.up": Action("up,k", "", "Up", "step(-1)"),
    "move.down": Action("down,j", "", "Down", "step(1)"),
    "move.left": Action("left,h", "", "Left", "sideways(-1)"),
    "move.right": Action("right,l", "", "Right", "sideways(1)"),
    "move.page_up": Action("pageup,ctrl+u,ctrl+b", "", "A page up", "page(-1)"),
    "move.page_down": Action("pagedown,ctrl+d,ctrl+f", "", "A page down", "page(1)"),
    "move.top": Action("home", "", "To the top"),
    "move.bottom": Action("end,G", "", "To the bottom, and follow new text"),
    "move.focus_next": Action("tab", "", "Next panel", "app.focus_next"),
    "move.focus_previous": Action("shift+tab", "", "Previous panel", "app.focus_previous"),
}

_EARLIER_NAMES = {  # which users' settings may still have
    f"grade.mark_{name}": f"grade.mark_{number}"
    for number, name in enumerate(("facts", "conditions", "archived", "citations"), 1)
} | {"runs.recording": "go.recording"}

MOVES = [f"move.{way}" for way in ("up", "down", "left", "right", "page_up", "page_down", "top", "bottom")]


def group(name: str) -> list[str]:
    return [each for each in ACTIONS if each.startswith(f"{name}.")]


def bind(*ids: str) -> list[BindingType]:
    bindings: list[BindingType] = []
    for each in ids:
        area, name = each.split(".")
        keys, label, text, call = ACTIONS[each]
        # Priority bindings run in the order typed. Others may be overtaken, and so grade the wrong session.
        ordered = area not in ("go", "lab") or name in ("back", "copy", "switch_theme")
        bindings.append(Binding(keys, call or name, label, priority=ordered, tooltip=text, id=each))
    return bindings


def key_name(key: str) -> str:
    *modifiers, last = key.split("+") if len(key) > 1 else [key]
    last = {"enter": "enter", "escape": "esc"}.get(last) or format_key(last)
    return "".join("^" if modifier == "ctrl" else f"{modifier}+" for modifier in modifiers) + last


def active_keys(screen: Screen[Any]) -> dict[str, list[str]]:
    """The keys that work at this moment, by action."""
    found: dict[str, list[str]] = {}
    for key, active in screen.active_bindings.items():
        if active.enabled and active.binding.id in ACTIONS:
            found.setdefault(active.binding.id, []).append(key_name(key))
    return found


def read_keymap(keys: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The user's keys for the actions that exist, and a complaint about each of the others."""
    keymap, problems = {}, []
    for written, text in keys.items():
        name = _EARLIER_NAMES.get(written, written)
        chosen = [key.strip() for key in text.split(",")]
        if name not in ACTIONS:
            problems.append(f"[keys] names no action '{name}'. {suggest(name, ACTIONS)}")
        elif not all(chosen):
            problems.append(f"[keys] gives '{name}' an empty key. For the comma key, write \"comma\".")
        else:
            keymap[name] = ",".join(chosen)
    return keymap, problems


def perform(app: App[Any], action: str) -> None:
    """Do what an action's key would do on the screen that is on top."""
    for node, binding, enabled, _ in app.screen.active_bindings.values():
        if binding.id == action and enabled:
            app.call_later(app.run_action, binding.action, node)
            return
    if action.startswith("go."):  # a text field is keeping the key for itself
        app.call_later(app.run_action, ACTIONS[action].call)
