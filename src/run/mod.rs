//! One whole evaluation, the same for the command line and the server.
