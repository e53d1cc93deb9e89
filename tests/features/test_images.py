import io

import pytest
from PIL import Image

from hopsage.features.pretrained.images import Broken, decoded_image, image_bytes


@pytest.mark.parametrize("side", [9_500, 14_000])
def test_a_small_file_of_too_many_pixels_is_not_decoded(side):
    Image.new("1", (side, side)).save(data := io.BytesIO(), "PNG", compress_level=1)
    with pytest.raises(Broken, match="over 89 million pixels"):
        decoded_image(data.getvalue(), 224)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "a.png").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(Broken, match="over 100 MB"):
        image_bytes("a.png", tmp_path)
