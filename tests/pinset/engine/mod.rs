//! `pinset sim` and `pinset mix` on real repositories.
