"""The engine behind `validate`, `fix --validate` and `probe`: does a frontend convert correctly?

This package is the *host*. It imports no framework: `reviewer.worker` does, in other processes.

A *subject* is an operator or a model under test, and a *route* is the importer that takes it. A
*case* is a model with inputs and the right outputs, which come from its own framework, the
*oracle*. The *base* and the *head* are the frontend before and after a change; an *audit* has only
a head. An *outcome* is what one version did with a case, a *trial* holds both outcomes, and
`verdict.judge` compares them. Failures that look alike share a *symptom*.

A *job* is a thread of the pool, with worker processes of its own. Code that is "called in a job"
must run in such a thread. A module that is "pure" does no I/O and starts no process.
"""
