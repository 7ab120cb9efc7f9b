//! From the vectors of a window's tokens to one vector, in the way that a sentence-transformers model asks for.

use serde_json::Value;

use super::hub::Files;
use crate::embed::matrix::add_scaled;
use crate::error::{Error, Result};
use crate::pipeline::Pooling;

/// The mean, if the model does not say. A way that is not implemented is refused, since it would give other vectors.
pub fn of_model(files: &Files) -> Result<Pooling> {
    let refused = |cause: String| {
        Error::new(cause).hint("export it with a `sentence_embedding` output, or choose `pooling` in the pipeline")
    };
    let mut folder = "1_Pooling".to_owned();
    for module in files.json("modules.json")?.as_array().into_iter().flatten() {
        match module["type"].as_str().and_then(|name| name.rsplit('.').next()) {
            Some("Pooling") => module["path"].as_str().unwrap_or("1_Pooling").clone_into(&mut folder),
            Some("Transformer" | "Normalize") | None => {}
            Some(other) => return Err(refused(format!("the model has a `{other}` module, which is not implemented"))),
        }
    }
    let modes = modes(&files.json(&format!("{folder}/config.json"))?);
    match modes.join(" and ").as_str() {
        "" | "mean" | "mean_tokens" => Ok(Pooling::Mean),
        "cls" | "cls_token" => Ok(Pooling::Cls),
        "max" | "max_tokens" => Ok(Pooling::Max),
        "lasttoken" => Ok(Pooling::Last),
        other => Err(refused(format!("the model pools by `{other}`, which is not implemented"))),
    }
}

/// sentence-transformers writes `"pooling_mode": "cls"`, or a list. It once wrote `"pooling_mode_cls_token": true`.
fn modes(config: &Value) -> Vec<String> {
    let text = |mode: &Value| mode.as_str().map_or_else(|| mode.to_string(), str::to_lowercase);
    match &config["pooling_mode"] {
        Value::Null => {
            let switched_on = config.as_object().into_iter().flatten().filter(|(_, value)| **value == true);
            switched_on.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).map(String::from).collect()
        }
        Value::Array(modes) => modes.iter().map(text).collect(),
        mode => vec![text(mode)],
    }
}

/// `values` holds `size` numbers for each token.
pub fn apply(values: &[f32], size: usize, pooling: Pooling) -> Vec<f32> {
    let mut vector = values[..size].to_vec();
    match pooling {
        Pooling::Cls => {}
        Pooling::Last => vector.copy_from_slice(&values[values.len() - size..]),
        Pooling::Max => {
            for token in values.chunks_exact(size) {
                for (most, value) in vector.iter_mut().zip(token) {
                    *most = most.max(*value);
                }
            }
        }
        Pooling::Mean => {
            vector.fill(0.0);
            for token in values.chunks_exact(size) {
                add_scaled(&mut vector, size as f32 / values.len() as f32, token);
            }
        }
    }
    vector
}
