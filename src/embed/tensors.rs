//! Models as safetensors files. Reading checks every shape and value, since a model may come from elsewhere.

use std::borrow::Cow;

use bytemuck::Pod;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::matrix::Matrix;

/// A name, an element type, a shape and the data.
type Tensor<'a> = (String, Dtype, Vec<usize>, Cow<'a, [u8]>);

#[derive(Default)]
pub struct TensorWriter<'a>(Vec<Tensor<'a>>);

impl<'a> TensorWriter<'a> {
    pub fn matrix(self, name: impl Into<String>, matrix: &'a Matrix) -> Self {
        self.push(name, Dtype::F32, vec![matrix.row_count(), matrix.cols], bytemuck::cast_slice(&matrix.data).into())
    }

    pub fn floats(self, name: impl Into<String>, values: &'a [f32]) -> Self {
        self.push(name, Dtype::F32, vec![values.len()], bytemuck::cast_slice(values).into())
    }

    pub fn integers(self, name: impl Into<String>, values: &[u64]) -> Self {
        self.push(name, Dtype::U64, vec![values.len()], bytemuck::cast_slice(values).to_vec().into())
    }

    pub fn words(self, name: impl Into<String>, values: &'a [u32]) -> Self {
        self.push(name, Dtype::U32, vec![values.len()], bytemuck::cast_slice(values).into())
    }

    /// Stores lines of text as their UTF-8 bytes.
    pub fn lines(self, name: impl Into<String>, lines: &[String]) -> Self {
        self.bytes(name, lines.join("\n").into_bytes())
    }

    pub fn json(self, name: impl Into<String>, value: &impl serde::Serialize) -> Self {
        self.bytes(name, serde_json::to_vec(value).expect("it is plain data"))
    }

    pub fn bytes(self, name: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let bytes = bytes.into();
        self.push(name, Dtype::U8, vec![bytes.len()], bytes)
    }

    fn push(mut self, name: impl Into<String>, dtype: Dtype, shape: Vec<usize>, bytes: Cow<'a, [u8]>) -> Self {
        self.0.push((name.into(), dtype, shape, bytes));
        self
    }

    pub fn finish(self) -> Vec<u8> {
        let views = self.0.iter().map(|(name, dtype, shape, bytes)| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("the shape was taken from the data"))
        });
        safetensors::serialize(views, None).expect("the tensors are valid")
    }
}

pub struct TensorReader<'a>(SafeTensors<'a>);

impl<'a> TensorReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, String> {
        SafeTensors::deserialize(bytes).map(Self).map_err(|error| error.to_string())
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    pub fn matrix(&self, name: &str, rows: Option<usize>) -> Result<Matrix, String> {
        match self.finite(name)? {
            (shape, data) if shape.len() == 2 && shape[1] > 0 && rows.is_none_or(|rows| rows == shape[0]) => {
                Ok(Matrix { cols: shape[1], data })
            }
            (shape, _) => Err(wrong_shape(name, &shape)),
        }
    }

    pub fn shaped(&self, name: &str, rows: usize, cols: usize) -> Result<Matrix, String> {
        let (shape, data) = self.finite(name)?;
        if shape == [rows, cols] && cols > 0 { Ok(Matrix { cols, data }) } else { Err(wrong_shape(name, &shape)) }
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>, String> {
        Ok(self.values(name, Dtype::U8)?.1)
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T, String> {
        serde_json::from_slice(&self.bytes(name)?).map_err(|cause| format!("cannot read its {name}: {cause}"))
    }

    pub fn floats(&self, name: &str, len: usize) -> Result<Vec<f32>, String> {
        let (shape, data) = self.finite(name)?;
        if data.len() == len { Ok(data) } else { Err(wrong_shape(name, &shape)) }
    }

    pub fn integers(&self, name: &str) -> Result<Vec<u64>, String> {
        Ok(self.values(name, Dtype::U64)?.1)
    }

    pub fn words(&self, name: &str) -> Result<Vec<u32>, String> {
        Ok(self.values(name, Dtype::U32)?.1)
    }

    pub fn lines(&self, name: &str, len: usize) -> Result<Vec<String>, String> {
        let lines: Vec<_> = String::from_utf8_lossy(&self.bytes(name)?).split('\n').map(String::from).collect();
        if lines.len() == len { Ok(lines) } else { Err(format!("the tensor `{name}` has the wrong number of lines")) }
    }

    fn finite(&self, name: &str) -> Result<(Vec<usize>, Vec<f32>), String> {
        let (shape, data) = self.values::<f32>(name, Dtype::F32)?;
        let is_finite = data.iter().fold(true, |all, value| all & value.is_finite());
        if is_finite { Ok((shape, data)) } else { Err(format!("the tensor `{name}` holds NaN or infinity")) }
    }

    fn values<T: Pod>(&self, name: &str, dtype: Dtype) -> Result<(Vec<usize>, Vec<T>), String> {
        let tensor = self.0.tensor(name).ok().filter(|tensor| tensor.dtype() == dtype);
        let tensor = tensor.ok_or_else(|| format!("it has no {dtype:?} tensor named `{name}`"))?;
        Ok((tensor.shape().to_vec(), bytemuck::pod_collect_to_vec(tensor.data())))
    }
}

fn wrong_shape(name: &str, shape: &[usize]) -> String {
    format!("the tensor `{name}` has the wrong shape, {shape:?}")
}
