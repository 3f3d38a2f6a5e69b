//! Images. They are resized on upload and stored in MySQL, where every process can read them.

use std::{collections::HashSet, io::Cursor, sync::Arc};

use bytes::Bytes;
use doorbuster_domain::{ids::ImageId, role::Role, time::DAY_SECONDS};
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult, Rgba, RgbaImage,
    codecs::jpeg::JpegEncoder,
    error::{LimitError, LimitErrorKind},
    imageops,
};
use serde::Deserialize;
use tokio::sync::Semaphore;

use crate::{
    identity::Operator,
    infra::{
        database::Database,
        error::{Error, Result},
        secret::generate_id,
        shop_settings::ShopSettings,
    },
};

const MAX_FILE_BYTES: usize = 25_000_000;
const MAX_MEGAPIXELS: u64 = 52;
const LARGE_SIDE_PIXELS: u32 = 1400;
const SMALL_SIDE_PIXELS: u32 = 600;
const JPEG_QUALITY: u8 = 85;
const CACHE_CAPACITY: usize = 200;
/// An image is stored before the form that refers to it is saved, so an unused one is kept for this long.
const UNUSED_RETENTION_SECONDS: i64 = 7 * DAY_SECONDS;

/// Allows one resize at a time, because a decoded photograph can take 200 MB.
static RESIZE_SEMAPHORE: Semaphore = Semaphore::const_new(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
pub enum ImageSize {
    #[serde(rename = "large.jpg")]
    Large,
    #[serde(rename = "small.jpg")]
    Small,
}

pub struct Images {
    database: Arc<Database>,
    settings: Arc<ShopSettings>,
    cache: quick_cache::sync::Cache<(ImageId, ImageSize), Bytes>,
}

impl Images {
    pub fn new(database: Arc<Database>, settings: Arc<ShopSettings>) -> Self {
        Self { database, settings, cache: quick_cache::sync::Cache::new(CACHE_CAPACITY) }
    }

    pub async fn add(&self, operator: &Operator, file_name: &str, file: Bytes) -> Result<ImageId> {
        operator.require_role(Role::Manager)?;
        let reject = |reason: &str| Error::invalid("upload", format!("“{file_name}” {reason}"));
        if file.len() > MAX_FILE_BYTES {
            return Err(reject(&format!("is larger than {} MB.", MAX_FILE_BYTES / 1_000_000)));
        }
        let [large, small] = resize_with_permit(file).await?.map_err(|error| match error {
            ImageError::Limits(_) => reject(&format!("has more than {MAX_MEGAPIXELS} megapixels.")),
            _ => reject("is not a JPEG, PNG, WebP or GIF picture, or it is damaged."),
        })?;
        let id = ImageId(generate_id());
        sqlx::query("INSERT INTO pictures (id, large, small, created_at) VALUES (?, ?, ?, ?)")
            .bind(id)
            .bind(large)
            .bind(small)
            .bind(self.database.now())
            .execute(self.database.pool()?)
            .await?;
        Ok(id)
    }

    /// Returns a JPEG file.
    pub async fn get(&self, id: ImageId, size: ImageSize) -> Result<Bytes> {
        let load = async {
            let query = sqlx::query_scalar(match size {
                ImageSize::Large => "SELECT large FROM pictures WHERE id = ?",
                ImageSize::Small => "SELECT small FROM pictures WHERE id = ?",
            });
            let file: Option<Vec<u8>> = query.bind(id).fetch_optional(self.database.pool()?).await?;
            file.map(Bytes::from).ok_or(Error::NotFound)
        };
        self.cache.get_or_insert_async(&(id, size), load).await
    }

    /// Deletes old images that neither a sale nor the shop's logo refers to.
    pub async fn delete_unused(&self) -> Result<()> {
        let pool = self.database.pool()?;
        let old_ids: Vec<ImageId> = sqlx::query_scalar("SELECT id FROM pictures WHERE created_at < ?")
            .bind(self.database.now().add_seconds(-UNUSED_RETENTION_SECONDS))
            .fetch_all(pool)
            .await?;
        let lists: Vec<String> = sqlx::query_scalar("SELECT pictures FROM listings").fetch_all(pool).await?;
        let logo_id = self.settings.site().profile.logo;
        let used_ids: HashSet<ImageId> =
            lists.iter().flat_map(|list| ImageId::parse_list(list)).chain(logo_id).collect();
        for id in old_ids.into_iter().filter(|id| !used_ids.contains(id)) {
            sqlx::query("DELETE FROM pictures WHERE id = ?").bind(id).execute(pool).await?;
        }
        Ok(())
    }
}

/// The blocking task continues if the client disconnects, so the task owns the permit.
async fn resize_with_permit(file: Bytes) -> Result<ImageResult<[Vec<u8>; 2]>> {
    let permit = RESIZE_SEMAPHORE.acquire().await;
    let resize = move || {
        let _permit = permit;
        resize_image(&file)
    };
    tokio::task::spawn_blocking(resize).await.map_err(Error::internal)
}

/// Returns the large and the small JPEG. Re-encoding also removes metadata, such as the location and the camera.
fn resize_image(file: &[u8]) -> ImageResult<[Vec<u8>; 2]> {
    let mut decoder = ImageReader::new(Cursor::new(file)).with_guessed_format()?.into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_MEGAPIXELS * 1_000_000 {
        return Err(ImageError::Limits(LimitError::from_kind(LimitErrorKind::DimensionError)));
    }
    let orientation = decoder.orientation()?;
    let mut large = downscale_image(DynamicImage::from_decoder(decoder)?, LARGE_SIDE_PIXELS);
    large.apply_orientation(orientation);
    if large.color().has_alpha() {
        let mut background = RgbaImage::from_pixel(large.width(), large.height(), Rgba([255; 4]));
        imageops::overlay(&mut background, &large.to_rgba8(), 0, 0);
        large = background.into();
    }
    Ok([encode_jpeg(&large)?, encode_jpeg(&downscale_image(large, SMALL_SIDE_PIXELS))?])
}

fn downscale_image(image: DynamicImage, max_side_pixels: u32) -> DynamicImage {
    if image.width().max(image.height()) > max_side_pixels {
        image.thumbnail(max_side_pixels, max_side_pixels)
    } else {
        image
    }
}

fn encode_jpeg(image: &DynamicImage) -> ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    image.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_cancelled_upload_holds_its_permit_until_the_resize_ends() {
        let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
        let (sender, receiver) = std::sync::mpsc::channel::<()>();
        runtime.spawn_blocking(move || receiver.recv());
        runtime.block_on(async {
            assert!(resize_with_permit(Bytes::new()).now_or_never().is_none());
            assert_eq!(RESIZE_SEMAPHORE.available_permits(), 0);
            drop(sender);
            assert!(resize_with_permit(Bytes::new()).await.unwrap().is_err());
        });
    }
}
