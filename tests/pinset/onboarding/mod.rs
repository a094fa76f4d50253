//! `pinset setup`, `pinset doctor` and the conformance of the stand-in GitHub.
