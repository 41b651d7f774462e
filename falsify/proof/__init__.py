"""The rule of proof. Nothing here starts a process or reads a file."""

from falsify.proof.evidence import ANY_CATCH, QUICK_CATCH, Decision, Evidence, Policy, Request, Subject
from falsify.proof.rule import decide

__all__ = ["ANY_CATCH", "QUICK_CATCH", "Decision", "Evidence", "Policy", "Request", "Subject", "decide"]
