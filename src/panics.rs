//! Turns panics into errors, and keeps a decoder's panic apart from one of our own.
//!
//! The decoders of other crates panic on some damaged files. A panic in our code is a bug, whatever the file holds.
//! A panic in the caller's filter or input is neither, and goes on unwinding.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use parquet::file::reader::{ChunkReader, Length};

use crate::error::{Error, ErrorKind, Result};

thread_local! {
    /// Whether the panic that is unwinding comes out of [`in_callers_code`].
    static IS_CALLERS_PANIC: Cell<bool> = const { Cell::new(false) };
}

/// Runs code that the caller gave us, so that [`catch_decoder_panic`] lets its panic pass.
pub(crate) fn in_callers_code<T>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        IS_CALLERS_PANIC.set(true);
        resume_unwind(panic)
    })
}

/// Runs a decoder of another crate. Its panic is reported as a damaged file.
pub(crate) fn catch_decoder_panic<T, E: From<Error>>(
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    IS_CALLERS_PANIC.set(false);
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
        if IS_CALLERS_PANIC.get() {
            resume_unwind(panic);
        }
        let message = format!(
            "the data cannot be decoded and may be damaged ({})",
            text_of(panic.as_ref())
        );
        Err(Error::new(ErrorKind::InvalidFile, message).into())
    })
}

/// Runs code of our own. Its panic is reported as a bug, also where a decoder has called it.
pub(crate) fn catch_own_panic<T, E: From<Error>>(
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        IS_CALLERS_PANIC.set(false);
        let message = format!("an internal fault ({})", text_of(panic.as_ref()));
        Err(Error::new(ErrorKind::Internal, message)
            .with_advice("please report it")
            .into())
    })
}

/// The caller's input, whose panics stay the caller's.
#[derive(Debug)]
pub(crate) struct CallersInput<T>(pub T);

impl<R: std::io::Read> std::io::Read for CallersInput<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        in_callers_code(|| self.0.read(buffer))
    }
}

impl<R: std::io::BufRead> std::io::BufRead for CallersInput<R> {
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        let input = &mut self.0;
        in_callers_code(move || { input }.fill_buf())
    }

    fn consume(&mut self, amount: usize) {
        in_callers_code(|| self.0.consume(amount));
    }
}

impl<T: Length> Length for CallersInput<&T> {
    fn len(&self) -> u64 {
        in_callers_code(|| self.0.len())
    }
}

impl<T: ChunkReader> ChunkReader for CallersInput<&T> {
    type T = CallersInput<T::T>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        in_callers_code(|| self.0.get_read(start)).map(CallersInput)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        in_callers_code(|| self.0.get_bytes(start, length))
    }
}

/// As [`catch_decoder_panic`], for a decoder that is a future.
#[cfg(feature = "datafusion")]
pub(crate) async fn catch_async_decoder_panic<T, E: From<Error>>(
    decode: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut decode = std::pin::pin!(decode);
    std::future::poll_fn(|context| {
        match catch_decoder_panic(|| Ok(decode.as_mut().poll(context))) {
            Ok(progress) => progress,
            Err(error) => std::task::Poll::Ready(Err(error)),
        }
    })
    .await
}

pub(crate) fn text_of(panic: &(dyn Any + Send)) -> &str {
    if let Some(text) = panic.downcast_ref::<String>() {
        return text;
    }
    panic
        .downcast_ref::<&str>()
        .copied()
        .unwrap_or("no details")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn panics() -> Result<()> {
        std::panic::resume_unwind(Box::new("out of bounds"))
    }

    #[test]
    fn the_innermost_catcher_says_whose_panic_it_is() {
        let ours = catch_decoder_panic(|| catch_own_panic(panics)).unwrap_err();
        assert_eq!(ours.kind(), ErrorKind::Internal);
        assert!(
            ours.to_string()
                .starts_with("an internal fault (out of bounds)")
        );

        let decoders = catch_own_panic(|| catch_decoder_panic(panics)).unwrap_err();
        assert_eq!(decoders.kind(), ErrorKind::InvalidFile);
    }
}
