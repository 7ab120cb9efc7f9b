//! A bucket's address and keys, from the `AWS_` variables and then from the profile in AWS's own files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use configparser::ini::Ini;
use jiff::{SignedDuration, Timestamp};
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting, AwsCredential};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::error::{Error, IoContext, Result};

/// Keys that expire are renewed this long before they do.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// A profile with one of these gets its keys from a service that only AWS's own tools can talk to.
const NEEDS_AWS_TOOL: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];

type Section = HashMap<String, String>;

struct Profile {
    name: String,
    /// By a variable, as opposed to being the default.
    is_chosen: bool,
    settings: Section,
}

/// Without keys from anywhere, the client asks for the machine's role. That never stands in for a chosen profile.
pub fn configure() -> Result<AmazonS3Builder> {
    let mut builder = AmazonS3Builder::from_env();
    let profile = Profile::read()?;
    if builder.get_config_value(&Setting::Region).is_none()
        && let Some(region) = profile.get("region")
    {
        builder = builder.with_region(region);
    }
    if endpoint(&builder).is_none()
        && let Some(url) = profile.get("endpoint_url")
    {
        builder = builder.with_endpoint(url);
    }
    if endpoint(&builder).is_some_and(|url| url.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }
    if builder.get_config_value(&Setting::AccessKeyId).is_some() { Ok(builder) } else { profile.give_keys_to(builder) }
}

/// `None` for Amazon's.
pub fn endpoint(builder: &AmazonS3Builder) -> Option<String> {
    builder.get_config_value(&Setting::S3Endpoint).or_else(|| builder.get_config_value(&Setting::Endpoint))
}

impl Profile {
    fn read() -> Result<Self> {
        let chosen = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let name = chosen.clone().unwrap_or("default".into());
        let config = read_ini("AWS_CONFIG_FILE", "config")?;
        let credentials = read_ini("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        let sections = [
            config.get("default").filter(|_| name == "default"),
            config.get(&format!("profile {name}")),
            credentials.get(&name),
        ];
        if chosen.is_some() && sections.iter().all(Option::is_none) {
            return Err(Error::usage(format!("there is no AWS profile `{name}`"))
                .hint("add it to ~/.aws/config or ~/.aws/credentials, or unset AWS_PROFILE"));
        }
        let mut settings: Section = sections.into_iter().flatten().flat_map(Section::clone).collect();
        // An address for S3 alone is indented under `s3 =`, in a section that the profile names.
        let services = settings.get("services").and_then(|services| config.get(&format!("services {services}")));
        for line in services.and_then(|section| section.get("s3")).into_iter().flat_map(|nested| nested.lines()) {
            if let Some((key, value)) = line.split_once('=') {
                settings.insert(key.trim().into(), value.trim().into());
            }
        }
        Ok(Self { name, is_chosen: chosen.is_some(), settings })
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn give_keys_to(&self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        let has_token_file = builder.get_config_value(&Setting::WebIdentityTokenFile).is_some();
        if has_token_file && !self.is_chosen {
            return Ok(builder);
        }
        if NEEDS_AWS_TOOL.iter().any(|key| self.get(key).is_some()) {
            let profile = format!("--profile={}", self.name);
            return Ok(self.with_program(builder, &["aws", "configure", "export-credentials", &profile]));
        }
        if let (Some(id), Some(secret)) = (self.get("aws_access_key_id"), self.get("aws_secret_access_key")) {
            let builder = builder.with_access_key_id(id).with_secret_access_key(secret);
            return Ok(match self.get("aws_session_token") {
                Some(token) => builder.with_token(token),
                None => builder,
            });
        }
        if let Some(command) = self.get("credential_process") {
            return Ok(self.with_program(builder, &["/bin/sh", "-c", command]));
        }
        let has_half_a_key = self.get("aws_access_key_id").or(self.get("aws_secret_access_key")).is_some();
        if has_half_a_key || self.is_chosen && !has_token_file {
            return Err(Error::usage(format!("the AWS profile `{}` has no keys", self.name))
                .hint("give it both keys, or unset AWS_PROFILE and set AWS_REGION to use this machine's role"));
        }
        Ok(builder)
    }

    fn with_program(&self, builder: AmazonS3Builder, words: &[&str]) -> AmazonS3Builder {
        let words = words.iter().map(|&word| word.into()).collect();
        builder.with_credentials(Arc::new(KeyProgram { profile: self.name.clone(), words, last: Mutex::default() }))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A file that does not exist has no sections.
fn read_ini(path_variable: &str, usual_name: &str) -> Result<HashMap<String, Section>> {
    let home = std::env::home_dir().unwrap_or_default();
    let path = match variable(path_variable) {
        Some(path) => path.strip_prefix("~/").map_or_else(|| PathBuf::from(&path), |inside| home.join(inside)),
        None => home.join(".aws").join(usual_name),
    };
    if !path.exists() {
        return Ok(HashMap::new());
    }
    let bytes = std::fs::read(&path).doing("read", &path)?;
    let mut ini = Ini::new_cs();
    ini.set_multiline(true);
    // A secret may hold a `#`.
    ini.set_inline_comment_symbols(Some(&[]));
    let parsed = ini.read(encoding_rs::UTF_8.decode(&bytes).0.into());
    let parsed =
        parsed.map_err(|cause| Error::usage(format!("{}: {cause}", path.display())).hint("correct the file"))?;
    let mut sections = HashMap::new();
    for (name, entries) in parsed {
        let section = entries.into_iter().filter_map(|(key, value)| Some((key.to_lowercase(), value?)));
        sections.insert(name.split_whitespace().collect::<Vec<_>>().join(" "), section.collect());
    }
    Ok(sections)
}

/// A program that prints keys, in the form that AWS defines for `credential_process`.
#[derive(Debug)]
struct KeyProgram {
    profile: String,
    words: Vec<String>,
    /// With the time at which they expire.
    last: Mutex<Option<(Arc<AwsCredential>, Timestamp)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PrintedKeys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

#[async_trait::async_trait]
impl CredentialProvider for KeyProgram {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut last = self.last.lock().await;
        if let Some((keys, expiry)) = &*last
            && expiry.duration_since(Timestamp::now()) > RENEWAL_MARGIN
        {
            return Ok(keys.clone());
        }
        let printed = self.run().map_err(|cause| {
            let cause = format!("the AWS profile `{}` gave no keys: {cause}", self.profile);
            object_store::Error::Generic { store: "S3", source: cause.into() }
        })?;
        let expiry = printed.expiration.and_then(|time| time.parse().ok()).unwrap_or(Timestamp::MAX);
        let keys = Arc::new(AwsCredential {
            key_id: printed.access_key_id,
            secret_key: printed.secret_access_key,
            token: printed.session_token,
        });
        *last = Some((keys.clone(), expiry));
        Ok(keys)
    }
}

impl KeyProgram {
    /// What it printed is never quoted, since that may be the keys.
    fn run(&self) -> Result<PrintedKeys, String> {
        let program = &self.words[0];
        let mut command = Command::new(program);
        command.args(&self.words[1..]).stdin(Stdio::null()).stderr(Stdio::inherit());
        let output = command.output().map_err(|cause| format!("it needs `{program}`, which cannot be run: {cause}"))?;
        if !output.status.success() {
            return Err(format!("its program ended with {}", output.status));
        }
        serde_json::from_slice(&output.stdout).map_err(|_| "its program printed something else".into())
    }
}
