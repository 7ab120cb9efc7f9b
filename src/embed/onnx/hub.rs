//! A pretrained model's files: from a folder, or from Hugging Face by way of the user's cache.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::Client;
use serde_json::Value;

use crate::error::{Error, IoContext, Result, root_cause};
use crate::pipeline::EncoderSettings;
use crate::progress::Progress;

/// How long the hub may be silent.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Files<'p> {
    pub folder: PathBuf,
    /// Where files that the folder lacks are fetched from.
    url: Option<String>,
    progress: &'p dyn Progress,
}

impl<'p> Files<'p> {
    pub fn locate(settings: &EncoderSettings, progress: &'p dyn Progress) -> Result<Self> {
        let EncoderSettings { model, revision, .. } = settings;
        let folder = settings.folder.join(model);
        if folder.is_dir() {
            return Ok(Self { folder, url: None, progress });
        }
        if model.split('/').count() != 2 || !is_plain(model) || !is_plain(revision) {
            return Err(Error::new(format!(
                "{} is not a folder, and `{model}` is not a name on Hugging Face",
                folder.display()
            ))
            .hint("set `model` to a folder with tokenizer.json and model.onnx, or to OWNER/NAME"));
        }
        let endpoint = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let url = Some(format!("{}/{model}/resolve/{}", endpoint.trim_end_matches('/'), revision.replace('/', "%2F")));
        Ok(Self { folder: crate::runtime::cache_dir().join("models").join(model).join(revision), url, progress })
    }

    /// `None` if the model has no such file.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        // Remembering what the hub lacks lets a cached model load without a network.
        let path = self.folder.join(name);
        let absent = self.folder.join(".absent").join(name);
        if let Some(url) = self.url.as_ref().filter(|_| !path.exists() && !absent.exists() && is_plain(name)) {
            let found = self.download(&format!("{url}/{name}"), name)?;
            let write = |file: &mut std::fs::File| {
                file.write_all(found.as_deref().unwrap_or_default()).and_then(|()| file.sync_all())
            };
            crate::runtime::replace_file(if found.is_some() { &path } else { &absent }, write)?;
        }
        path.exists().then(|| std::fs::read(&path).doing("read", &path)).transpose()
    }

    /// Null if the model has no such file.
    pub fn json(&self, name: &str) -> Result<Value> {
        let Some(bytes) = self.read(name)? else { return Ok(Value::Null) };
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|cause| {
            Error::wrap(cause)
                .about(format!("cannot use {}", self.folder.join(name).display()))
                .hint("replace the file, or delete it if it was downloaded")
        })
    }

    /// The first of these files that the model has, with its name.
    pub fn require<'n>(&self, names: &[&'n str]) -> Result<(&'n str, Vec<u8>)> {
        for name in names {
            if let Some(bytes) = self.read(name)? {
                return Ok((name, bytes));
            }
        }
        // It may be there next time.
        let _ = std::fs::remove_dir_all(self.folder.join(".absent"));
        let place = self.url.clone().unwrap_or_else(|| self.folder.display().to_string());
        Err(Error::new(format!("{place} has no {}", names.join(" or ")))
            .hint("name a model that has an ONNX export and a tokenizer.json; `file` gives the export's path"))
    }

    fn download(&self, url: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let failed = |cause: &(dyn std::error::Error + 'static)| {
            Error::unavailable(format!("cannot download {url}: {}", root_cause(cause)))
                .hint("check the name and the network, set HF_TOKEN for a private model, or set `model` to a folder")
        };
        crate::runtime::choose_tls_provider();
        // On a redirect, the client passes the token on to the same host and port, and to no other.
        let client = Client::builder().timeout(PATIENCE).build().map_err(|cause| failed(&cause))?;
        let mut request = client.get(url);
        if let Ok(token) = std::env::var("HF_TOKEN")
            && !token.trim().is_empty()
        {
            request = request.bearer_auth(token.trim());
        }
        let response = request.send().map_err(|cause| failed(&cause))?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let mut response = response.error_for_status().map_err(|cause| failed(&cause.without_url()))?;
        let mebibytes = response.content_length().unwrap_or(0).div_ceil(1 << 20);
        self.progress.begin(&format!("downloading {name} (MiB)"), mebibytes as usize);
        let mut bytes = Vec::new();
        while response.by_ref().take(1 << 20).read_to_end(&mut bytes).map_err(|cause| failed(&cause))? > 0 {
            self.progress.advance(1);
        }
        Ok(Some(bytes))
    }
}

/// Whether a relative path stays inside its folder, and needs no escaping in a URL.
fn is_plain(path: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    path.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_allowed))
}
