//! ONNX models: the runtime, the file format, the model hub, and text encoders.

mod encoder;
mod hub;
pub mod proto;
pub mod runtime;

pub use encoder::Encoder;
