package view

import (
	"reflect"
	"testing"
)

// Links are promised for ever, so this one names every parameter.
const everything = "mode=stage&scene=paging&choice=8&recap=1&file=1&a=2&b=0&t=12.345678&step=0&autoplay=1&speed=0.05&skip=0&loop=1&from=-1&to=20&req=7&other=2&other_req=5&block=0" +
	"&colour=age&order=eviction&zoom=4&x=0.25&y=1&span=30&left=2.5&tab=table&sort=-ttft_s&q=a+%26+b%25&by=salt&picture=chart&spot=queue,cached&hide=null&chart=ttft&try=max_num_seqs%3D8&panels=pool,log&embed=1&theme=light"

func TestALinkRoundTrips(t *testing.T) {
	v := Default()
	v.Apply("#" + everything)
	if got := v.Encode(Default()); got != everything {
		t.Errorf("got  %s\nwant %s", got, everything)
	}
	for i := range reflect.TypeFor[View]().NumField() {
		if reflect.ValueOf(v).Field(i).Equal(reflect.ValueOf(Default()).Field(i)) {
			t.Errorf("no parameter sets %s", reflect.TypeFor[View]().Field(i).Name)
		}
	}
	if got := v.Encode(Default(), "zoom", "req"); got != "req=7&zoom=4" {
		t.Errorf("a part is %s", got)
	}
}

func TestADamagedLinkKeepsWhatMakesSense(t *testing.T) {
	v := Default()
	v.Apply("mode=cinema&t=NaN&speed=1e9&zoom=-3&req=-2&block=1.5&q=100%&x=Inf&tab=charts")
	if got := v.Encode(Default()); got != "speed=100&order=id&x=1&tab=charts" {
		t.Error(got)
	}
}

func TestATimeReplacesAStep(t *testing.T) {
	v := Default()
	v.Apply("step=4")
	if v.Apply("t=2"); v.Step != None {
		t.Errorf("step is %d", v.Step)
	}
}

func TestPanels(t *testing.T) {
	for list, want := range map[string]bool{"": true, "pool,log": true, "log": false, "nonsense": true} {
		if v := (View{Panels: list}); v.Shows("pool") != want {
			t.Errorf("with %q, showing the pool is %t", list, !want)
		}
	}
}
