//! The JDK's `lib/modules` file, which every JDK since 9 has, with or without `jmods`.
//!
//! After a header come a perfect hash table of resource names, their attributes, a string pool, and
//! the resources themselves.

use std::fs::File;
use std::os::unix::fs::FileExt;

const MAGIC: u32 = 0xCAFE_DADA;
const HEADER_WORDS: usize = 7;
const HASH_SEED: u32 = 0x0100_0193;

pub struct JImage {
    file: File,
    /// Everything before the resources.
    index: Vec<u8>,
    slots: usize,
    attributes_at: usize,
    strings_at: usize,
}

/// A resource's attributes, by their kind's number.
type Attributes = [u64; 8];
const MODULE: usize = 1;
const PARENT: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

impl JImage {
    pub fn open(file: File) -> Result<Self, String> {
        let header = read_at(&file, 0, 4 * HEADER_WORDS as u64)?;
        let field = |index: usize| word(&header, 4 * index).unwrap_or_default() as usize;
        if field(0) != MAGIC as usize || field(4) == 0 {
            return Err("it is not a JDK image".into());
        }
        let slots = field(4);
        let attributes_at = header.len() + 8 * field(4);
        let strings_at = attributes_at + field(5);
        Ok(Self { index: read_at(&file, 0, (strings_at + field(6)) as u64)?, file, slots, attributes_at, strings_at })
    }

    /// Reads a class by its path, such as `java/lang/String.class`, from whichever module has its package.
    pub fn class(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        let Some((package, _)) = path.rsplit_once('/') else { return Ok(None) };
        let modules = self.resource(&format!("/packages/{}", package.replace('/', ".")))?.unwrap_or_default();
        for module in modules.as_chunks::<8>().0.iter().filter_map(|entry| self.string(word(entry, 4)?.into())) {
            if let Some(bytes) = self.resource(&format!("/{module}/{path}"))? {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    pub fn resource(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        match self.locate(name).filter(|found| self.name_of(found).as_deref() == Some(name)) {
            None => Ok(None),
            Some(found) if found[COMPRESSED_SIZE] != 0 => {
                Err("it was compressed by jlink; give a full JDK with --jdk".into())
            }
            Some(found) => {
                read_at(&self.file, found[OFFSET].saturating_add(self.index.len() as u64), found[SIZE]).map(Some)
            }
        }
    }

    fn locate(&self, name: &str) -> Option<Attributes> {
        let slot = |seed: u32| {
            let hash = name.bytes().fold(seed, |hash, byte| hash.wrapping_mul(HASH_SEED) ^ u32::from(byte));
            (hash & 0x7FFF_FFFF) as usize % self.slots
        };
        let slot = match word(&self.index, 4 * (HEADER_WORDS + slot(HASH_SEED)))? as i32 {
            0 => return None,
            direct @ ..0 => (-1 - direct) as usize,
            seed => slot(seed as u32),
        };
        self.attributes(slot)
    }

    /// Of every resource, within its module.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        (0..self.slots).filter_map(|slot| Some(self.name_of(&self.attributes(slot)?)?.splitn(3, '/').nth(2)?.into()))
    }

    fn attributes(&self, slot: usize) -> Option<Attributes> {
        let offset = word(&self.index, 4 * (HEADER_WORDS + self.slots + slot))? as usize;
        let mut rest = self.index.get(self.attributes_at + offset..)?;
        let mut attributes = Attributes::default();
        loop {
            let tag = usize::from(*rest.split_off_first()?);
            if tag >> 3 == 0 {
                return Some(attributes);
            }
            let value = rest.split_off(..(tag & 7) + 1)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
            // Later JDKs add kinds of attribute.
            if let Some(attribute) = attributes.get_mut(tag >> 3) {
                *attribute = value;
            }
        }
    }

    fn name_of(&self, attributes: &Attributes) -> Option<String> {
        let mut name = String::new();
        for (before, kind, after) in [("/", MODULE, "/"), ("", PARENT, "/"), ("", BASE, ""), (".", EXTENSION, "")] {
            let part = self.string(attributes[kind])?;
            if !part.is_empty() {
                name.extend([before, part, after]);
            }
        }
        Some(name)
    }

    fn string(&self, offset: u64) -> Option<&str> {
        std::ffi::CStr::from_bytes_until_nul(self.index.get(self.strings_at.checked_add(offset as usize)?..)?)
            .ok()?
            .to_str()
            .ok()
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn read_at(file: &File, offset: u64, len: u64) -> Result<Vec<u8>, String> {
    if len > super::MAX_ENTRY_BYTES {
        return Err("it claims an entry of an absurd size".into());
    }
    let mut bytes = vec![0; len as usize];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes).map_err(|error| error.to_string())
}
