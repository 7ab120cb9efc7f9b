//! Library classes, read when first asked for and then cached.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use quick_cache::sync::Cache;

use super::{Jar, Output, OutputFile, Project, SourceRoot};
use crate::classfile::{self, Archive};
use crate::error::contain_panic;
use crate::facts::{FilePath, Outline, Text, qualifier};

const CACHED_CLASSES: usize = 8192;
/// Each holds a file open.
const OPEN_ARCHIVES: usize = 128;

/// A class's outline, or why its file cannot be read.
pub type LibraryClass = Result<Arc<Outline>, Arc<str>>;

/// Keyed by each jar's content, so nothing in it goes stale.
pub struct Libraries {
    archives: Cache<u64, Result<Arc<Archive>, String>>,
    classes: Cache<(u64, Text), Option<LibraryClass>>,
    /// By the file's stamp.
    outputs: Cache<(u64, FilePath), Option<Arc<Outline>>>,
}

impl Default for Libraries {
    fn default() -> Self {
        Self {
            archives: Cache::new(OPEN_ARCHIVES),
            classes: Cache::new(CACHED_CLASSES),
            outputs: Cache::new(CACHED_CLASSES),
        }
    }
}

impl Libraries {
    /// The class from the first of these jars that has it.
    pub fn find<'j>(&self, jars: impl IntoIterator<Item = &'j Jar>, binary_name: &str) -> Option<LibraryClass> {
        let package = qualifier(binary_name);
        let is_image = |jar: &Jar| {
            jar.packages.is_empty() && jar.problem.is_none() && jar.path.as_encoded_bytes().ends_with(b"/modules")
        };
        let may_have =
            |jar: &&Jar| jar.packages.binary_search_by(|own| own.as_str().cmp(package)).is_ok() || is_image(jar);
        jars.into_iter().filter(may_have).find_map(|jar| {
            let key = (jar.hash, Text::new(binary_name));
            self.classes.get_or_insert_with(&key, || Ok::<_, ()>(self.read(jar, binary_name))).ok()?
        })
    }

    /// The source of a top-level class, from the JDK's `src.zip` or from the `-sources.jar` that goes with its jar.
    pub fn source(&self, project: &Project, root: &SourceRoot, top_level: &str) -> Option<Vec<u8>> {
        let module = project.modules.get(&(root.repo.clone(), root.module().into()));
        let own = module.into_iter().flat_map(|module| &module.jars).map(|used| used.jar);
        let mut all = own.chain(0..project.jars.len() as u32);
        let holder = all.find(|&at| self.find([&project.jars[at as usize]], top_level).is_some())?;
        let archives = match project.jdk.as_ref().filter(|jdk| jdk.archives.contains(&holder)) {
            Some(jdk) => ["lib/src.zip", "src.zip"].map(|name| Path::new(&jdk.home).join(name)).into(),
            None => jars_of_sources(Path::new(&project.jars[holder as usize].path)),
        };
        let path = top_level.replace('.', "/") + ".java";
        archives.iter().find_map(|archive| Archive::open(archive).ok()?.source(&path))
    }

    /// The binary names of the top-level classes of the jars, and of the JDK's `java` and `javax` packages.
    pub fn class_names(&self, project: &Project) -> Vec<Text> {
        let mut names = Vec::new();
        for (jar, at) in project.jars.iter().zip(0..) {
            let is_jdk = project.jdk.as_ref().is_some_and(|jdk| jdk.archives.contains(&at));
            let Ok(archive) = self.archive(jar) else { continue };
            archive.for_each_class(|path| {
                if !path.contains(['$', '-']) && (!is_jdk || path.starts_with("java")) {
                    names.push(path.replace('/', ".").into());
                }
            });
        }
        names
    }

    /// `None` if the file has gone since the project was worked out.
    pub fn output(&self, project: &Project, output: &Output, file: &OutputFile) -> Option<Arc<Outline>> {
        let read = || Ok::<_, ()>(output.outline(file, &project.dialects).ok().flatten().map(Arc::new));
        self.outputs.get_or_insert_with(&(file.stamp, output.file_path(file)), read).ok()?
    }

    /// The packages that `import module` brings in. Only the JDK's modules are known.
    pub fn exports(&self, project: &Project, module: &str) -> Vec<Text> {
        let image = project.jdk.as_ref().and_then(|jdk| self.archive(&project.jars[jdk.archives[0] as usize]).ok());
        let mut packages = Vec::new();
        let mut modules = vec![Text::new(module)];
        let mut next = 0;
        while let (Some(image), Some(module)) = (&image, modules.get(next)) {
            let (exported, passed_on) =
                image.module_info(module).and_then(|it| classfile::module_exports(&it).ok()).unwrap_or_default();
            packages.extend(exported);
            modules.extend(passed_on.into_iter().filter(|module| !modules.contains(module)).collect::<Vec<_>>());
            next += 1;
        }
        packages
    }

    fn read(&self, jar: &Jar, binary_name: &str) -> Option<LibraryClass> {
        let outline = self.archive(jar).and_then(|archive| archive.class(binary_name)).transpose()?.and_then(|bytes| {
            let outline = contain_panic(|| classfile::outline(&bytes))??;
            if outline.types[0].binary_name == binary_name { Ok(outline) } else { Err("it holds another class".into()) }
        });
        // The jar's folder is left out, so that rows do not depend on where the machine keeps it.
        let jar_name = Path::new(&jar.path).file_name().unwrap_or_default().display();
        Some(
            outline.map(Arc::new).map_err(|cause| format!("damaged class {binary_name} in {jar_name}: {cause}").into()),
        )
    }

    fn archive(&self, jar: &Jar) -> Result<Arc<Archive>, String> {
        self.archives
            .get_or_insert_with(&jar.hash, || Ok::<_, String>(Archive::open(Path::new(&jar.path)).map(Arc::new)))?
    }
}

/// Maven keeps it beside the jar, and Gradle in a folder beside the jar's.
fn jars_of_sources(jar: &Path) -> Vec<PathBuf> {
    let name = format!("{}-sources.jar", jar.file_stem().unwrap_or_default().display());
    let folders = jar.ancestors().nth(2).and_then(|above| above.read_dir().ok()).into_iter().flatten().flatten();
    [jar.with_file_name(&name)].into_iter().chain(folders.map(|folder| folder.path().join(&name))).collect()
}
