//! ONNX models: the runtime, the file format, the model hub, and text encoders.

mod encoder;
pub mod files;
mod hub;
mod pooling;
pub mod proto;
pub mod runtime;

pub use encoder::Encoder;
