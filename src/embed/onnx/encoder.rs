//! A pretrained text encoder. Each window runs alone and unpadded, so that no neighbour changes its result.

use std::path::Path;

use ort::session::{Session, SessionInputValue};
use ort::value::{Tensor, TensorElementType};
use serde::{Deserialize, Serialize};
use tokenizers::{EncodeOptions, Override, Tokenizer};

use super::files::ModelFiles;
use super::hub::Files;
use super::runtime::{Sessions, finite_output};
use super::{pooling, proto};
use crate::embed::matrix::{add_scaled, normalise};
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::error::{Error, Result};
use crate::pipeline::{EncoderSettings, Pooling};
use crate::progress::Progress;

/// Attention costs the square of a window, and sentence encoders are seldom trained on longer ones.
const DEFAULT_WINDOW: usize = 256;
/// No tokenizer packs more bytes than this into the average token of code, so the rest need not be tokenised.
const MAX_BYTES_PER_TOKEN: usize = 32;

pub struct Encoder {
    sessions: Sessions,
    tokenizer_json: String,
    tokenizer: Tokenizer,
    /// The special tokens before and after a window's own.
    frame: [Vec<u32>; 2],
    usage: Usage,
}

/// How the model is run, once the pipeline and the model's own files have both had their say.
#[derive(Serialize, Deserialize)]
struct Usage {
    output: String,
    pooling: Pooling,
    normalise: bool,
    window: usize,
    max_windows: usize,
    dimensions: usize,
}

impl Encoder {
    /// Fetches the model if need be, and tries it.
    pub fn import(settings: &EncoderSettings, progress: &dyn Progress) -> Result<Self> {
        // Without a runtime there is no point in downloading.
        super::runtime::identity()?;
        let files = Files::locate(settings, progress)?;
        let (tokenizer_name, tokenizer) = files.require(&["tokenizer.json"])?;
        let names = settings.file.as_deref().map_or(vec!["onnx/model.onnx", "model.onnx"], |file| vec![file]);
        let (model_name, mut model) = files.require(&names)?;
        let model_path = files.folder.join(model_name);
        let sentences = files.json("sentence_bert_config.json")?;
        let limits = files.json("tokenizer_config.json")?;
        let own_window = sentences["max_seq_length"].as_f64().or(limits["model_max_length"].as_f64());

        proto::expose(&mut model, settings.output.as_slice())
            .map_err(|cause| refused(&model_path, Error::new(cause)))?;
        let read_beside = |name: &str| {
            let beside = Path::new(model_name).with_file_name(name);
            files.require(&[&beside.to_string_lossy()]).map(|(_, bytes)| bytes)
        };
        let model = ModelFiles::gather(model, read_beside).map_err(|error| refused(&model_path, error))?;
        let sessions = Sessions::new(model);
        let outputs: Vec<String> = sessions
            .with(|session| Ok(session.outputs().iter().map(|output| output.name().into()).collect()))
            .map_err(|error| refused(&model_path, error))?;
        let pooled = outputs.iter().find(|name| *name == "sentence_embedding" && settings.pooling.is_none());
        let pooling = match settings.pooling {
            Some(chosen) => chosen,
            // The graph does its own pooling, and whatever follows it.
            None if pooled.is_some() && settings.output.is_none() => Pooling::Mean,
            None => pooling::of_model(&files)?,
        };
        let usage = Usage {
            output: settings.output.as_ref().or(pooled).or(outputs.first()).cloned().unwrap_or_default(),
            pooling,
            normalise: settings.normalise,
            window: settings
                .window
                .map_or(own_window.map_or(DEFAULT_WINDOW, |it| DEFAULT_WINDOW.min(it as usize)), |it| it.0),
            max_windows: settings.max_windows.0,
            dimensions: 0,
        };
        let mut encoder = Self::new(sessions, encoding_rs::UTF_8.decode(&tokenizer).0.into(), usage)
            .map_err(|cause| refused(&files.folder.join(tokenizer_name), Error::new(cause)))?;
        // A full window, so that one too long for the model is refused now.
        let tokens = encoder.tokens(&"return size ".repeat(encoder.usage.window), false).map_err(Error::new)?;
        let trial = encoder.run(&tokens[..encoder.room().min(tokens.len())]);
        encoder.usage.dimensions = trial.map_err(|error| refused(&model_path, error))?.len();
        Ok(encoder)
    }

    fn new(sessions: Sessions, tokenizer_json: String, usage: Usage) -> Result<Self, String> {
        let tokenizer = tokenizers::from_str(&tokenizer_json).map_err(|cause| cause.to_string())?;
        let mut encoder = Self { sessions, tokenizer_json, tokenizer, frame: Default::default(), usage };
        let bare = encoder.tokens("a", false)?;
        let framed = encoder.tokens("a", true)?;
        let start = (0..=framed.len()).find(|&at| framed[at..].starts_with(&bare)).unwrap_or_default();
        encoder.frame = [framed[..start].into(), framed.get(start + bare.len()..).unwrap_or_default().into()];
        Ok(encoder)
    }

    pub fn dimensions(&self) -> usize {
        self.usage.dimensions
    }

    /// The mean of the windows' vectors, weighted by their lengths.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let limit = self.room() * self.usage.max_windows;
        let mut tokens =
            self.tokens(&text[..text.floor_char_boundary(limit * MAX_BYTES_PER_TOKEN)], false).map_err(Error::new)?;
        tokens.truncate(limit);
        let mut vector = vec![0.0; self.usage.dimensions];
        for window in tokens.chunks(self.room()) {
            add_scaled(&mut vector, window.len() as f32 / tokens.len() as f32, &self.run(window)?);
        }
        if self.usage.normalise {
            normalise(&mut vector);
        }
        Ok(vector)
    }

    /// The tokens of text that fit in a window.
    fn room(&self) -> usize {
        self.usage.window.saturating_sub(self.frame[0].len() + self.frame[1].len()).max(1)
    }

    fn tokens(&self, text: &str, add_special_tokens: bool) -> Result<Vec<u32>, String> {
        let mut options = EncodeOptions::default();
        options.add_special_tokens = add_special_tokens;
        options.padding = Override::Off;
        options.truncation = Override::Off;
        let encodings = self.tokenizer.encode(text, &options).wait().map_err(|cause| cause.to_string())?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    fn run(&self, window: &[u32]) -> Result<Vec<f32>> {
        let tokens = [&self.frame[0], window, &self.frame[1]].concat();
        let vector = self.sessions.with(|session| {
            let outputs = session.run(inputs(session, &tokens)?)?;
            match finite_output(&outputs, &self.usage.output)? {
                ([1, (1..)], values) => Ok(values.to_vec()),
                (&[1, (1..), size @ (1..)], values) => Ok(pooling::apply(values, size as usize, self.usage.pooling)),
                (shape, _) => {
                    Err(ort::Error::new(format!("its output has the shape {shape:?}, and not that of vectors")))
                }
            }
        })?;
        match self.usage.dimensions {
            known if known == 0 || known == vector.len() => Ok(vector),
            _ => Err(Error::new("the size of its output depends on the text")),
        }
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        self.sessions.model.save(out).bytes("tokenizer", self.tokenizer_json.as_bytes()).json("usage", &self.usage)
    }

    pub fn load(tensors: &TensorReader) -> Result<Self, String> {
        let tokenizer = String::from_utf8_lossy(&tensors.bytes("tokenizer")?).into();
        Self::new(Sessions::new(ModelFiles::load(tensors)?), tokenizer, tensors.json("usage")?)
    }
}

fn refused(file: &Path, error: Error) -> Error {
    let hint = error.hint.clone().unwrap_or("replace the file, or delete it if it was downloaded".into());
    error.about(format!("cannot use {}", file.display())).hint(hint)
}

fn inputs(session: &Session, tokens: &[u32]) -> ort::Result<Vec<(String, SessionInputValue<'static>)>> {
    let shape = [1, tokens.len()];
    let mut inputs = Vec::new();
    for input in session.inputs() {
        let values: Vec<i64> = match input.name() {
            "input_ids" => tokens.iter().map(|&token| token.into()).collect(),
            "attention_mask" => vec![1; tokens.len()],
            "token_type_ids" => vec![0; tokens.len()],
            "position_ids" => (0..tokens.len() as i64).collect(),
            other => {
                return Err(ort::Error::new(format!("it wants the input `{other}`, which a text encoder has not")));
            }
        };
        let value = match input.dtype().tensor_type() {
            Some(TensorElementType::Int32) => {
                Tensor::from_array((shape, values.iter().map(|&it| it as i32).collect::<Vec<_>>()))?.into()
            }
            _ => Tensor::from_array((shape, values))?.into(),
        };
        inputs.push((input.name().into(), value));
    }
    Ok(inputs)
}
