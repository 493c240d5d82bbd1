"""The question of who calls a function, which reads the same whether the function exists or not."""

from armlab.engine.mining.candidates import Candidate
from armlab.engine.mining.functions import Function


def caller_question(
    function: Function, *, family: str, rev: str, answer: str, names: tuple[str, ...], evidence: str
) -> Candidate:
    prompt = (
        f"I want to give `{function.name}` in `{function.path}` one more required argument. "
        "Which functions or methods call it directly? Leave out tests."
    )
    return Candidate(
        family=family,
        subject=function.full_name,
        category="Refactor safety",
        title=f"Callers of `{function.name}`",
        prompt=(prompt,),
        answer=answer,
        names=names,
        rev=rev,
        files=tuple(dict.fromkeys(name.partition("::")[0] for name in names)) or (function.path,),
        terms=(function.own_name,),
        evidence=evidence,
    )
