//! The drop-in, through tokio's paths and signatures.

mod read_buf;
