//! Finds and loads ONNX Runtime, the first time that a model needs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use ort::environment::Environment;
use ort::ep::{CUDA, ExecutionProvider};
use ort::logging::LogLevel;
use ort::session::{Session, SessionOutputs};
use parking_lot::Mutex;

use super::files::ModelFiles;
use super::proto;
use crate::error::{Error, Result};

const INSTALL: &str = "run `python3 -m pip install onnxruntime`, or set ORT_DYLIB_PATH to the library's file";
const SYSTEM_FOLDERS: [&str; 6] = [
    "/usr/local/lib",
    "/opt/homebrew/lib",
    "/usr/lib",
    "/usr/lib64",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
];

struct Runtime {
    environment: Environment,
    uses_gpu: bool,
}

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(load);

/// Some builds of the runtime send telemetry unless this variable is 1 when they load. A library cannot set it, since
/// other threads may be reading the environment.
pub const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

/// The runtime's build and device, either of which changes the last bits of what a model computes.
pub fn identity() -> Result<String> {
    let runtime = RUNTIME.as_ref().map_err(Error::clone)?;
    Ok(format!("{} on {}", ort::info(), if runtime.uses_gpu { "CUDA" } else { "the CPU" }))
}

fn load() -> Result<Runtime> {
    if std::env::var_os(NO_TELEMETRY).is_none_or(|value| value != "1") {
        return Err(Error::usage("ONNX Runtime was not loaded, since it may send telemetry")
            .hint(format!("start this program with {NO_TELEMETRY}=1")));
    }
    let mut failure = None;
    for library in libraries() {
        match ort::init_from(&library) {
            Ok(builder) => {
                let environment = builder.with_telemetry(false).build().map_err(Error::new)?;
                // Its log would repeat the errors that it returns.
                environment.set_log_level(LogLevel::Fatal);
                // A build with CUDA may still lack the card or its driver.
                let uses_gpu = CUDA::is_available().unwrap_or(false)
                    && session(&environment, true, &ModelFiles::whole(proto::smallest_model())).is_ok();
                return Ok(Runtime { environment, uses_gpu });
            }
            Err(cause) => {
                let _ = failure.get_or_insert(format!("cannot load ONNX Runtime: {cause}"));
            }
        }
    }
    Err(Error::new(failure.unwrap_or("the pipeline needs ONNX Runtime, which is not installed".into())).hint(INSTALL))
}

/// Lazily, since asking Python takes a moment.
fn libraries() -> Box<dyn Iterator<Item = PathBuf>> {
    if let Some(chosen) = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()) {
        return Box::new(std::path::absolute(chosen).into_iter());
    }
    let conda = std::env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    let folders =
        conda.into_iter().chain(std::iter::once_with(pip_folder).flatten()).chain(SYSTEM_FOLDERS.map(PathBuf::from));
    let is_runtime = |path: &PathBuf| {
        path.file_name().and_then(|name| name.to_str()).is_some_and(|name| {
            name.starts_with("libonnxruntime.so") || name.starts_with("libonnxruntime.") && name.ends_with(".dylib")
        })
    };
    Box::new(
        folders
            .filter_map(move |folder| folder.read_dir().ok()?.flatten().map(|it| it.path()).filter(is_runtime).max()),
    )
}

fn pip_folder() -> Option<PathBuf> {
    const SCRIPT: &str = "import importlib.util as u; print(u.find_spec('onnxruntime').submodule_search_locations[0])";
    // Python imports from its working folder, which must not be the repository being indexed.
    let output = Command::new("python3").args(["-c", SCRIPT]).current_dir("/").stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).join("capi"))
}

fn session(environment: &Environment, uses_gpu: bool, model: &ModelFiles) -> ort::Result<Session> {
    // One thread each: the workers already fill the cores, and splitting a sum would change its bits.
    let mut builder = Session::builder(environment)?.with_intra_threads(1)?.with_log_level(LogLevel::Fatal)?;
    if uses_gpu {
        let cuda = CUDA::default().with_tf32(false).build().error_on_failure();
        builder = builder.with_execution_providers([cuda])?.with_deterministic_compute(true)?;
    }
    for (name, bytes) in &model.external {
        builder = builder.with_external_initializer_file_in_memory(name, bytes.clone())?;
    }
    builder.commit_from_memory(&model.graph)
}

/// An output's shape and values.
pub fn finite_output<'o>(outputs: &'o SessionOutputs, name: &str) -> ort::Result<(&'o [i64], &'o [f32])> {
    let output = outputs.get(name).ok_or_else(|| ort::Error::new(format!("it has no output `{name}`")))?;
    let (shape, values) = output.try_extract_tensor::<f32>()?;
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        Ok((shape, values))
    } else {
        Err(ort::Error::new("it returned NaN or infinity"))
    }
}

/// A model, with a session for each thread that is running it.
pub struct Sessions {
    pub model: ModelFiles,
    idle: Mutex<Vec<Session>>,
}

impl Sessions {
    pub fn new(model: ModelFiles) -> Self {
        Self { model, idle: Mutex::default() }
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Session) -> ort::Result<T>) -> Result<T> {
        let runtime = RUNTIME.as_ref().map_err(Error::clone)?;
        let idle = self.idle.lock().pop();
        let mut session =
            idle.map_or_else(|| session(&runtime.environment, runtime.uses_gpu, &self.model), Ok).map_err(|cause| {
                Error::new(format!("ONNX Runtime cannot load it: {cause}")).hint("download or export the file again")
            })?;
        let result = work(&mut session).map_err(|cause| Error::new(format!("ONNX Runtime cannot run it: {cause}")));
        self.idle.lock().push(session);
        result
    }
}
