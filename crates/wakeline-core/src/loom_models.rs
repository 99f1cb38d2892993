//! Models of the task state machine.
