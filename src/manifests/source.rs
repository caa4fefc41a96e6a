//! Files, folders and standard input, as text.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use upswell_scaler::text::printable;
use walkdir::{DirEntry, WalkDir};

const LARGEST: u64 = 512 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of one file, or of standard input.
#[derive(Debug)]
pub struct Source {
    /// What to call it: the path as given, or `<stdin>`.
    pub name: String,
    /// The file, with links resolved. `None` for standard input and pipes.
    pub path: Option<PathBuf>,
    /// Its content, without a byte order mark.
    pub text: String,
    encoding: Encoding,
}

/// An input that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}", printable(&format!("{name}: {cause}"), 1000))]
pub struct Unreadable {
    /// The path as given.
    pub name: String,
    /// Why.
    pub cause: io::Error,
}

/// Reads each path: a file, `-` for standard input, or every YAML and JSON file under a folder.
/// A file that is named twice is read once.
pub fn load(paths: &[PathBuf]) -> Vec<Result<Source, Unreadable>> {
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    for path in paths.iter().flat_map(|path| files(path)) {
        let source = path.and_then(|path| {
            let is_stdin = path == Path::new("-");
            let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
            let real = fs::canonicalize(&path).ok().filter(|real| !is_stdin && real.is_file());
            if !seen.insert(real.as_ref().unwrap_or(&path).clone()) {
                return Ok(None);
            }
            let bytes = if is_stdin { read(io::stdin()) } else { File::open(&path).and_then(read) };
            match bytes.and_then(decode) {
                Ok((text, encoding)) => Ok(Some(Source { name, path: real, text, encoding })),
                Err(cause) => Err(Unreadable { name, cause }),
            }
        });
        sources.extend(source.transpose());
    }
    sources
}

fn files(path: &Path) -> Vec<Result<PathBuf, Unreadable>> {
    if path == Path::new("-") || !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let hidden = |entry: &DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_manifest = |path: &Path| {
        let extension = path.extension().unwrap_or_default();
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !hidden(entry))
        .filter_map(|entry| match entry {
            Ok(entry) => {
                (is_manifest(entry.path()) && entry.path().is_file()).then(|| Ok(entry.into_path()))
            }
            Err(error) => {
                let name = error.path().unwrap_or(path).display().to_string();
                Some(Err(Unreadable { name, cause: error.into() }))
            }
        })
        .collect()
}

fn read(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(io::Error::other(format!("larger than {} MiB", LARGEST >> 20)));
    }
    bytes.shrink_to_fit();
    Ok(bytes)
}

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Utf8 {
        marked: bool,
    },
    /// What Windows PowerShell's `>` writes.
    Utf16 {
        big_endian: bool,
    },
}

fn decode(bytes: Vec<u8>) -> io::Result<(String, Encoding)> {
    if let [0xff, 0xfe, rest @ ..] | [0xfe, 0xff, rest @ ..] = &bytes[..] {
        let big_endian = bytes[0] == 0xfe;
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let (pairs, odd) = rest.as_chunks();
        let text =
            char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
        return match text {
            Ok(text) if odd.is_empty() => Ok((text, Encoding::Utf16 { big_endian })),
            _ => Err(io::Error::other("starts as UTF-16 but is not; save it as UTF-8")),
        };
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|byte| *byte == b'\n').count();
        io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })?;
    let marked = text.starts_with(BYTE_ORDER_MARK);
    if marked {
        text.remove(0);
    }
    Ok((text, Encoding::Utf8 { marked }))
}

impl Source {
    /// A source that is in no file.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            path: None,
            text: text.into(),
            encoding: Encoding::Utf8 { marked: false },
        }
    }

    /// `text` in this source's encoding, with its byte order mark if it had one.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        match self.encoding {
            Encoding::Utf8 { marked: false } => text.into(),
            Encoding::Utf8 { marked: true } => format!("{BYTE_ORDER_MARK}{text}").into(),
            Encoding::Utf16 { big_endian } => {
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                format!("{BYTE_ORDER_MARK}{text}").encode_utf16().flat_map(bytes).collect()
            }
        }
    }

    /// Replaces the file's content with `text`, all at once or not at all.
    pub fn save(&self, text: &str) -> io::Result<()> {
        let path = self.path.as_deref().ok_or_else(|| io::Error::other("it is not a file"))?;
        let metadata = fs::metadata(path)?;
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(&self.encode(text))?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away. For anyone else it becomes theirs, as with any editor.
            let _ = fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
        draft.as_file().set_permissions(metadata.permissions())?;
        draft.as_file().sync_all()?;
        if fs::read(path)? != self.encode(&self.text) {
            return Err(io::Error::other("it changed while it was being checked"));
        }
        draft.persist(path)?;
        Ok(())
    }
}
