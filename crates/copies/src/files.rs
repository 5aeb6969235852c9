//! Listing and copying many files.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use toolcrib_fs::{Kind, QUICK_ITEMS_IN_A_TURN, Stat, map_in_parallel};

/// A file, a link or a folder, relative to the top of what is copied.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) path: PathBuf,
    pub(crate) stat: Stat,
}

impl Item {
    pub(crate) fn bytes(&self) -> u64 {
        if self.stat.kind == Kind::File { self.stat.size } else { 0 }
    }
}

/// A folder in `top` with all that is in it, each folder before its entries. `None` if that is over `max_bytes`.
pub(crate) fn list(top: &Path, folder: &Path, max_bytes: u64) -> Option<Vec<Item>> {
    let own = Stat::at(&top.join(folder)).ok().flatten();
    let mut items = Vec::from_iter(own.map(|stat| Item { path: folder.to_owned(), stat }));
    let mut level = vec![folder.to_owned()];
    let mut bytes = 0;
    while !level.is_empty() {
        let listings = map_in_parallel(&level, QUICK_ITEMS_IN_A_TURN, |folder| {
            let entries = fs::read_dir(top.join(folder)).into_iter().flatten().flatten();
            let item = |it: fs::DirEntry| {
                Some(Item { path: folder.join(it.file_name()), stat: Stat::of(&it.metadata().ok()?) })
            };
            Ok(entries.filter_map(item).collect::<Vec<_>>())
        });
        let found: Vec<Item> = listings.ok()?.into_iter().flatten().collect();
        bytes += found.iter().map(Item::bytes).sum::<u64>();
        if bytes > max_bytes {
            return None;
        }
        level = found.iter().filter(|item| item.stat.kind == Kind::Folder).map(|item| item.path.clone()).collect();
        items.extend(found);
    }
    Some(items)
}

/// It is another once any of the items has changed, and does not depend on their order.
pub(crate) fn fingerprint(items: &[Item], version_of: impl Fn(&Stat) -> [i64; 3]) -> String {
    let hash_of = |item: &Item| {
        let version = version_of(&item.stat.without_entries()).map(i64::to_le_bytes);
        let hash = Sha256::new()
            .chain_update(version.concat())
            .chain_update(item.path.as_os_str().as_encoded_bytes())
            .finalize();
        u128::from_le_bytes(std::array::from_fn(|place| hash[place]))
    };
    format!("{:032x}", items.iter().map(hash_of).fold(0, u128::wrapping_add))
}

/// How a file gets its new name.
pub(crate) type Duplicate = fn(&Path, &Path) -> io::Result<()>;

/// Gives the paths of the files that cannot be read. One that has gone meanwhile is passed over.
pub(crate) fn copy_all(from: &Path, to: &Path, items: &[Item], duplicate: Duplicate) -> io::Result<Vec<PathBuf>> {
    let folders = || items.iter().filter(|item| item.stat.kind == Kind::Folder);
    folders().try_for_each(|folder| fs::create_dir_all(to.join(&folder.path)))?;
    let unreadable = map_in_parallel(items, QUICK_ITEMS_IN_A_TURN, |item| {
        let (source, target) = (from.join(&item.path), to.join(&item.path));
        let copied = match item.stat.kind {
            Kind::File => duplicate(&source, &target),
            Kind::Link => fs::read_link(&source).and_then(|link| symlink(link, &target)),
            Kind::Folder | Kind::Special => Ok(()),
        };
        match copied {
            Ok(()) => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::NotFound && source.symlink_metadata().is_err() => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(Some(item.path.clone())),
            Err(error) => Err(io::Error::new(error.kind(), format!("{}: {error}", item.path.display()))),
        }
    })?;
    // A folder stays open to its owner, since more may have to go into it.
    folders()
        .try_for_each(|it| fs::set_permissions(to.join(&it.path), Permissions::from_mode(it.stat.mode | 0o700)))?;
    Ok(unreadable.into_iter().flatten().collect())
}

/// It keeps the time of modification, so that a build in the copy finds nothing to do.
pub(crate) fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = toolcrib_fs::open(from)?;
    let metadata = source.metadata()?;
    toolcrib_fs::require_size_allowed(metadata.len())?;
    let mut target = File::options().write(true).create_new(true).mode(0o600).open(to)?;
    io::copy(&mut source, &mut target)?;
    target.set_permissions(metadata.permissions())?;
    target.set_modified(metadata.modified()?)
}

/// For a file that is never written in place, and that the copy sees only through a lower layer.
pub(crate) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| copy_file(from, to))
}
