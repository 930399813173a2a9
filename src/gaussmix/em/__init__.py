"""The EM loop, with its stopping rule, its acceleration and its regulariser."""
