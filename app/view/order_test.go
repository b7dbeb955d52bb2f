package view

import "testing"

func TestALinkToAPartOfThePoolWithoutAnOrderMeansBlockOrder(t *testing.T) {
	for link, want := range map[string]string{
		"": "auto", "block=5": "auto", "zoom=4": "id", "x=0.2": "id", "zoom=4&x=0.2&y=0.7": "id",
		"zoom=4&order=auto": "auto", "order=owner&zoom=4": "owner", "order=eviction": "eviction",
	} {
		v := Default()
		v.Apply(link)
		if v.Order != want {
			t.Errorf("%q gives the order %s, not %s", link, v.Order, want)
		}
	}
}

func TestEveryOrderSurvivesZoomingAndALink(t *testing.T) {
	var views []View
	for _, order := range []string{"auto", "owner", "id", "eviction"} {
		for _, zoom := range []float64{1, 4} {
			v := Default()
			v.Order, v.Zoom = order, zoom
			views = append(views, v)
		}
	}
	for _, base := range views {
		for _, want := range views {
			got := base
			got.Apply(want.Encode(base))
			if got != want {
				t.Errorf("from %s at %g, %q gives %s at %g", base.Order, base.Zoom, want.Encode(base), got.Order, got.Zoom)
			}
		}
	}
}
