//! Turns panics into errors, and keeps a decoder's panic apart from one of our own.
//!
//! The decoders of other crates panic on some damaged files. A panic in our code is a bug, whatever the file holds.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, ErrorKind, Result};

/// Runs a decoder of another crate. Its panic is reported as a damaged file.
pub(crate) fn catch_decoder_panic<T, E: From<Error>>(
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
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
        let message = format!("an internal fault ({})", text_of(panic.as_ref()));
        Err(Error::new(ErrorKind::Internal, message)
            .with_advice("please report it")
            .into())
    })
}

/// As [`catch_decoder_panic`], for a decoder that is a future.
#[cfg(feature = "async")]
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

fn text_of(panic: &(dyn Any + Send)) -> &str {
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
