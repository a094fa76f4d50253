//! Starting `pinset serve`.
