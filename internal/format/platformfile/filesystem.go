package platformfile

import (
	"cmp"

	"github.com/tierwise/tierwise/platform"
)

// labelLoginNode gives one filesystem to the device and the clusters whose login node it is. A label that
// the file gives stays, and is taken for those that have none; the device's comes first.
func labelLoginNode(p *platform.Platform) {
	device := p.Only(platform.Device)
	if device == nil {
		return
	}
	var sites []*platform.Site
	label := device.Filesystem
	for i := range p.Sites {
		if s := &p.Sites[i]; s.WorksFromDevice() {
			sites = append(sites, s)
			label = cmp.Or(label, s.Filesystem)
		}
	}
	if len(sites) == 1 {
		return
	}
	label = cmp.Or(label, p.UnusedFilesystem(device.Name))
	for _, s := range sites {
		s.Filesystem = cmp.Or(s.Filesystem, label)
	}
}
