//! Both sandboxes, `pinset verify` and `pinset compare`.
