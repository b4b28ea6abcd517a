package image

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// WriteArchive writes an OCI layout as a tar file, with the manifest.json that makes it a Docker
// archive too.
func (i *Image) WriteArchive(ctx context.Context, w io.Writer, tag name.Tag) error {
	manifest, err := i.content.Manifest()
	if err != nil {
		return err
	}
	rawManifest, manifestErr := i.content.RawManifest()
	rawConfig, configErr := i.content.RawConfigFile()
	// Engines know Docker Hub by its short name.
	fullName := tag.Name()
	if tag.RegistryStr() == name.DefaultRegistry {
		fullName = strings.TrimPrefix(fullName, "index.")
	}
	index, indexErr := json.Marshal(v1.IndexManifest{
		SchemaVersion: 2,
		MediaType:     types.OCIImageIndex,
		Manifests: []v1.Descriptor{{
			MediaType: manifest.MediaType,
			Digest:    i.Digest,
			Size:      int64(len(rawManifest)),
			Annotations: map[string]string{
				"io.containerd.image.name":          fullName,
				"org.opencontainers.image.ref.name": fullName,
			},
		}},
	})
	saved := tarball.Descriptor{Config: blobPath(manifest.Config.Digest), RepoTags: []string{fullName}}
	for _, layer := range manifest.Layers {
		saved.Layers = append(saved.Layers, blobPath(layer.Digest))
	}
	dockerManifest, dockerErr := json.Marshal(tarball.Manifest{saved})
	if err := cmp.Or(manifestErr, configErr, indexErr, dockerErr); err != nil {
		return err
	}

	out := newTarWriter(w)
	out.file("oci-layout", 0o644, []byte(`{"imageLayoutVersion":"1.0.0"}`))
	out.file("index.json", 0o644, index)
	out.file("manifest.json", 0o644, dockerManifest)
	out.entry(tar.Header{Typeflag: tar.TypeDir, Name: "blobs/", Mode: 0o755})
	out.entry(tar.Header{Typeflag: tar.TypeDir, Name: "blobs/sha256/", Mode: 0o755})
	out.file(blobPath(i.Digest), 0o644, rawManifest)
	out.file(saved.Config, 0o644, rawConfig)
	for n, layer := range manifest.Layers {
		if slices.Contains(saved.Layers[:n], saved.Layers[n]) {
			continue
		}
		out.entry(tar.Header{Name: saved.Layers[n], Mode: 0o644, Size: layer.Size})
		if err := cmp.Or(out.err, ctx.Err()); err != nil {
			return err
		}
		if err := i.copyLayer(out.out, layer.Digest); err != nil {
			return err
		}
	}
	return out.close()
}

func blobPath(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }

func (i *Image) copyLayer(w io.Writer, digest v1.Hash) error {
	layer, err := i.content.LayerByDigest(digest)
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}
