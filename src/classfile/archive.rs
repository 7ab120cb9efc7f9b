//! The places that hold class files.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use walkdir::WalkDir;
use zip::ZipArchive;
use zip::result::ZipError;

use super::MAX_ENTRY_BYTES;
use super::jimage::JImage;
use crate::facts::Text;

pub struct Archive(Container);

enum Container {
    Jar(Mutex<ZipArchive<BufReader<File>>>),
    Image(JImage),
    Folder(PathBuf),
}

impl Archive {
    /// Opens a jar, a folder of classes, or a JDK's `lib/modules`.
    pub fn open(path: &Path) -> Result<Self, String> {
        if path.is_dir() {
            return Ok(Self(Container::Folder(path.into())));
        }
        let file = File::open(path).map_err(|error| error.to_string())?;
        if path.ends_with("lib/modules") {
            return JImage::open(file).map(Container::Image).map(Self);
        }
        let jar = ZipArchive::new(BufReader::new(file)).map_err(|error| error.to_string())?;
        Ok(Self(Container::Jar(Mutex::new(jar))))
    }

    pub fn class(&self, binary_name: &str) -> Result<Option<Vec<u8>>, String> {
        let path = binary_name.replace('.', "/") + ".class";
        match &self.0 {
            Container::Image(image) => image.class(&path),
            Container::Jar(jar) => match jar.lock().by_name(&path) {
                Err(ZipError::FileNotFound) => Ok(None),
                entry => read_all(entry.map_err(|error| error.to_string())?),
            },
            Container::Folder(folder) => File::open(folder.join(path)).map_or(Ok(None), read_all),
        }
    }

    /// From a jar of sources. In a JDK's, the path follows the name of a module.
    pub fn source(&self, path: &str) -> Option<Vec<u8>> {
        let Container::Jar(jar) = &self.0 else { return None };
        let mut jar = jar.lock();
        let is_it = |name: &str| name == path || name.split_once('/').is_some_and(|(_, rest)| rest == path);
        let name = jar.file_names().flatten().find(|name| is_it(name))?.to_string();
        read_all(jar.by_name(&name).ok()?).ok()?
    }

    pub fn module_info(&self, module: &str) -> Option<Vec<u8>> {
        let Container::Image(image) = &self.0 else { return None };
        image.resource(&format!("/{module}/module-info.class")).ok()?
    }

    /// The packages that have classes here, sorted. A JDK image finds its own, and lists none.
    pub fn packages(&self) -> Vec<Text> {
        let mut packages = std::collections::BTreeSet::new();
        if !matches!(self.0, Container::Image(_)) {
            self.for_each_class(|path| {
                packages.insert(super::dotted(path.rsplit_once('/').map_or("", |(package, _)| package)));
            });
        }
        packages.into_iter().collect()
    }

    /// With its path, such as `java/util/Map$Entry`.
    pub fn for_each_class(&self, mut visit: impl FnMut(&str)) {
        let mut visit_file = |path: &str| {
            if let Some(class) = path.strip_suffix(".class").filter(|_| !path.starts_with("META-INF/")) {
                visit(class);
            }
        };
        match &self.0 {
            Container::Image(image) => {
                for path in image.paths() {
                    visit_file(&path);
                }
            }
            Container::Jar(jar) => {
                for path in jar.lock().file_names().flatten() {
                    visit_file(&path);
                }
            }
            Container::Folder(folder) => {
                for entry in WalkDir::new(folder).into_iter().flatten() {
                    visit_file(entry.path().strip_prefix(folder).ok().and_then(Path::to_str).unwrap_or_default());
                }
            }
        }
    }
}

fn read_all(entry: impl Read) -> Result<Option<Vec<u8>>, String> {
    let mut bytes = Vec::new();
    entry.take(MAX_ENTRY_BYTES).read_to_end(&mut bytes).map(|_| Some(bytes)).map_err(|error| error.to_string())
}
