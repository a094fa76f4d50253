//! The report, the gate's verdict, and their rendering.
