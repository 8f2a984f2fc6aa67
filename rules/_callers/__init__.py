"""Who may run a piece of code, and whether they may catch what it raises.

There are two searches, because fixes make two different promises:

- Deleting code must change nothing, even for a test. `reach.Reach` searches the whole project,
  and takes any indirect call near a stored function for a call of it.
- Repairing a converter is meant to end an error. `catchers.catcher` searches the frontend's own
  files, and passes over indirect calls that cannot be of that converter. TVM's tests expect errors
  of whole importers, so the first search would make each such repair unsafe.

The other modules hold what the searches are built from.
"""
