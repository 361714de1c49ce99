package wire

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
)

// maxImageBytes is the largest size that any vendor accepts.
const maxImageBytes = 20 << 20

// Image is the content of an image file.
type Image struct {
	MediaType string
	Data      []byte
}

// ReadImages reads the files at paths. It returns an error for a format or size that
// a CLI would drop silently.
func ReadImages(paths []string) ([]Image, error) {
	images := make([]Image, len(paths))
	for i, path := range paths {
		image, err := readImage(path)
		if err != nil {
			return nil, err
		}
		images[i] = image
	}
	return images, nil
}

func readImage(path string) (Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return Image{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxImageBytes+1))
	mediaType := http.DetectContentType(data)
	switch {
	case err != nil:
		return Image{}, err
	case !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType):
		return Image{}, fmt.Errorf("image %s is not a PNG, JPEG, GIF or WebP file: convert it", path)
	case len(data) > maxImageBytes:
		return Image{}, fmt.Errorf("image %s is larger than %d MB: resize it", path, maxImageBytes>>20)
	}
	return Image{mediaType, data}, nil
}
