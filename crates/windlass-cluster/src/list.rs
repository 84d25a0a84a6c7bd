//! Lists a collection. Each object is reduced as it arrives, since a page of 250 large Secrets has hundreds of megabytes.

use bytes::Bytes;
use futures::{Stream, StreamExt};
use http_body_util::BodyExt;
use serde_json::value::RawValue;

use crate::watch::{MAX_OBJECT_BYTES, Position, Watch};
use crate::{Api, ApiError};

const PAGE_SIZE: &str = "250";

/// The objects, and the resource version at which they were all that existed.
pub(crate) async fn all<T>(
    api: &Api,
    watch: &Watch,
    parse: &impl Fn(&str) -> Result<T, serde_json::Error>,
) -> Result<(Vec<T>, String), ApiError> {
    let (mut objects, mut next_page) = (Vec::new(), String::new());
    loop {
        let call = watch.call("application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json");
        let call = call.with("limit", PAGE_SIZE).with("continue", next_page);
        let page = api.exchange(&call, |reply| read_page(reply.into_body().into_data_stream(), parse, &mut objects));
        let position = page.await?;
        next_page = position.next_page;
        if next_page.is_empty() {
            return Ok((objects, position.resource_version));
        }
    }
}

/// A page that is cut short, or is no list, is an error and never a shorter list.
async fn read_page<T, Failure: std::error::Error + 'static>(
    chunks: impl Stream<Item = Result<Bytes, Failure>> + Unpin,
    parse: &impl Fn(&str) -> Result<T, serde_json::Error>,
    objects: &mut Vec<T>,
) -> Result<Position, ApiError> {
    let (mut json, mut position) = (Reader { chunks, buffer: Vec::new(), start: 0 }, None);
    json.expect(b'{').await?;
    loop {
        let key: String = json.value(|key| serde_json::from_str(key)).await?;
        json.expect(b':').await?;
        match key.as_str() {
            "items" if json.take(b'[').await? => {
                let mut is_first = true;
                while !json.take(b']').await? {
                    if !std::mem::take(&mut is_first) {
                        json.expect(b',').await?;
                    }
                    objects.push(json.value(parse).await?);
                }
            }
            "items" => json.value(|null| serde_json::from_str::<()>(null)).await?,
            "metadata" => position = Some(json.value(|metadata| serde_json::from_str(metadata)).await?),
            _ => json.value(|_| Ok(())).await?,
        }
        if !json.take(b',').await? {
            json.expect(b'}').await?;
            // The end of the reply frees its connection.
            while json.chunks.next().await.is_some() {}
            return position.ok_or_else(|| ApiError::Malformed("a list has no metadata".into()));
        }
    }
}

/// Reads the punctuation of a JSON text, and has serde_json read each value between.
struct Reader<Chunks> {
    chunks: Chunks,
    buffer: Vec<u8>,
    start: usize,
}

impl<Failure: std::error::Error + 'static, Chunks: Stream<Item = Result<Bytes, Failure>> + Unpin> Reader<Chunks> {
    /// Doubles what is unread, so that a long value is not parsed again for each of its chunks.
    async fn fill(&mut self) -> Result<(), ApiError> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        let unread = self.buffer.len();
        if unread > MAX_OBJECT_BYTES {
            return Err(ApiError::Malformed(format!("an object has more than {} MiB", MAX_OBJECT_BYTES >> 20)));
        }
        while self.buffer.len() <= unread * 2 {
            match self.chunks.next().await {
                Some(chunk) => self.buffer.extend_from_slice(&chunk.map_err(|error| ApiError::unreachable(&error))?),
                None if self.buffer.len() > unread => break,
                None => return Err(ApiError::Malformed("a list ends early".into())),
            }
        }
        Ok(())
    }

    /// Whether the next thing is this character, which is then passed.
    async fn take(&mut self, character: u8) -> Result<bool, ApiError> {
        loop {
            match self.buffer.get(self.start) {
                None => self.fill().await?,
                Some(next) if next.is_ascii_whitespace() => self.start += 1,
                Some(&next) => {
                    self.start += usize::from(next == character);
                    return Ok(next == character);
                }
            }
        }
    }

    async fn expect(&mut self, character: u8) -> Result<(), ApiError> {
        let missing = || ApiError::Malformed(format!("a list lacks a '{}'", char::from(character)));
        self.take(character).await?.then_some(()).ok_or_else(missing)
    }

    async fn value<T>(&mut self, read: impl Fn(&str) -> Result<T, serde_json::Error>) -> Result<T, ApiError> {
        loop {
            let unread = self.buffer.get(self.start..).unwrap_or_default();
            let mut values = serde_json::Deserializer::from_slice(unread).into_iter::<&RawValue>();
            match values.next() {
                // A number at the very end may go on in the next chunk.
                Some(Ok(value)) if values.byte_offset() < unread.len() => {
                    self.start += values.byte_offset();
                    return Ok(read(value.get())?);
                }
                // One that is cut after its sign, point or exponent is invalid as it stands.
                Some(Err(error)) if !error.is_eof() && !unread.last().is_some_and(|last| b"+-.eE".contains(last)) => {
                    return Err(error.into());
                }
                _ => self.fill().await?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::{Value, json};

    use super::*;

    fn read(text: &[u8], random: &mut fastrand::Rng) -> Result<(Vec<Value>, String), ApiError> {
        let chunks =
            text.chunks(random.usize(1..40)).map(|chunk| Ok::<_, std::io::Error>(Bytes::copy_from_slice(chunk)));
        let mut objects = Vec::new();
        let page = read_page(futures::stream::iter(chunks), &crate::watch::value, &mut objects).now_or_never().unwrap();
        page.map(|position| (objects, position.resource_version))
    }

    #[test]
    fn a_page_is_read_whole_however_it_is_split_and_never_in_part() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..300 {
            let item =
                |_| json!({"name": "é\\\"],{😀".repeat(random.usize(..9)), "size": random.f64() * -1e30, "on": true});
            let items: Vec<Value> = (0..round % 5).map(item).collect();
            let page = json!({"count": 1234, "items": items, "metadata": {"resourceVersion": "7"}, "zero": null});
            let text = if random.bool() { format!("{page:#}") } else { page.to_string() };
            assert_eq!(read(text.as_bytes(), &mut random), Ok((items, "7".into())), "{text}");
            assert!(read(&text.as_bytes()[..random.usize(..text.len())], &mut random).is_err());
        }
        assert_eq!(read(br#"{"metadata": {}, "items": null}"#, &mut random), Ok((Vec::new(), String::new())));
        for other in [r#"{"items": []}"#, r#"{"metadata": {}, "items": {}}"#, "<html>"] {
            assert!(read(other.as_bytes(), &mut random).is_err(), "{other}");
        }
    }
}
