// Package service packages the worker for Knative and Cloud Run: an image, and a manifest that
// deploys it.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/tierwise/tierwise/internal/setup/pack"
	"github.com/tierwise/tierwise/internal/setup/pack/image"
)

// The files of a package.
const (
	ArchiveFile  = "image.tar"
	ManifestFile = "service.yaml"
)

// Options say what to package.
type Options struct {
	Image image.Options
	// Name is the service's. Tag is the image's; "" means one that only a local cluster can use.
	Name, Tag string
	// Push sends the image to its registry in place of writing an archive.
	Push   bool
	Size   Size
	Folder string
}

// PushError is a registry's failure, as opposed to a fault in the options.
type PushError struct{ error }

func (e PushError) Unwrap() error { return e.error }

// Write builds the image, writes or pushes it, and writes the manifest.
func Write(ctx context.Context, o Options) (pack.Package, error) {
	if err := o.check(); err != nil {
		return pack.Package{}, err
	}
	files := []string{ManifestFile, ArchiveFile}
	if o.Push {
		files = files[:1]
	}
	folder, err := pack.NewFolder(o.Folder, files...)
	if err != nil {
		return pack.Package{}, err
	}
	built, err := image.Build(ctx, o.Image)
	if err != nil {
		return pack.Package{}, err
	}
	defer built.Close()
	reference, err := o.deliver(ctx, built, folder)
	if err != nil {
		return pack.Package{}, err
	}
	d := deployment{Options: o, Reference: reference, Digest: built.Digest.String()}
	if _, err := folder.Write(ManifestFile, d.writeManifest); err != nil {
		return pack.Package{}, err
	}
	guide, err := d.guide()
	return pack.Package{
		Files:    folder.Written,
		Image:    reference,
		Digest:   d.Digest,
		Warnings: append(built.Warnings, o.Size.warnings()...),
		Guide:    guide,
	}, err
}

func (o Options) check() error {
	if o.Push && o.Tag == "" {
		return errors.New("--push needs a --tag that says where to, such as registry.example/me/tierwise:1")
	}
	_, err := name.NewTag(o.Tag)
	looksLikeFlag := strings.HasPrefix(o.Tag, "-")
	if o.Tag != "" && (err != nil || looksLikeFlag) {
		return fmt.Errorf("--tag: %q is not an image's name, such as registry.example/me/tierwise:1", o.Tag)
	}
	return errors.Join(pack.CheckName(o.Name), o.Size.check())
}

// deliver pushes or writes the image, and returns the name to deploy it by.
func (o Options) deliver(ctx context.Context, built *image.Image, folder *pack.Folder) (string, error) {
	text := o.Tag
	if text == "" {
		// Knative does not look this host up, and Kubernetes pulls only a tag that it lacks, or "latest".
		text = "dev.local/" + o.Name + ":" + built.Digest.Hex[:12]
	}
	tag, err := name.NewTag(text)
	if err != nil {
		return "", err
	}
	if !o.Push {
		// An engine that loads and pushes the archive may change its digest, so it goes by its tag.
		_, err := folder.Write(ArchiveFile, func(w io.Writer) error { return built.WriteArchive(ctx, w, tag) })
		return text, err
	}
	if err := built.Push(ctx, tag); err != nil {
		return "", PushError{err}
	}
	return tag.Digest(built.Digest.String()).Name(), nil
}
