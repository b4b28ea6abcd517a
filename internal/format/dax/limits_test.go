package dax

import "testing"

func TestOnlyJobsAreCounted(t *testing.T) {
	const text = `<adag><!-- <job/> --><job id="a"><![CDATA[<job>]]></job><jobs/><p:job
id="b"></p:job><job/></adag>`
	if jobs := countJobs(text); jobs != 3 {
		t.Errorf("counted %d jobs, want 3", jobs)
	}
}
