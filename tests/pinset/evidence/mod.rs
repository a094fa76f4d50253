//! Verdicts, the comment and the run page.
