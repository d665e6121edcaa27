//! The Unix mode that opens a copy to no one who could not read the original.

const OWNER: u32 = 0o700;
const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const INHERIT_GROUP: u32 = 0o2000;

#[derive(Clone, Copy)]
pub(super) struct Mode(pub u32);

impl Mode {
    pub fn for_copy(original: u32, is_folder: bool) -> Self {
        let mode = original & (OWNER | GROUP | OTHERS);
        if is_folder {
            // We have to write into it, in this run and in the next.
            return Self(mode | OWNER | (original & INHERIT_GROUP));
        }
        Self(mode)
    }

    /// For a copy that could not get the original's group. Its own may have other members, so it gets what everyone gets.
    pub fn under_another_group(self) -> Self {
        Self((self.0 & !GROUP) | ((self.0 & OTHERS) << 3))
    }
}
