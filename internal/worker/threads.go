package worker

// threadVariables set how many threads a library starts. Left to itself, each starts one for every core of the
// machine, in every task at once.
var threadVariables = []string{
	"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
	"VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS",
	"JULIA_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "OPENCV_FOR_THREADS_NUM", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
}

// threadCounts returns the variables that hold a job's libraries to its cores.
func threadCounts(job *Job) []string {
	if job.OwnThreads {
		return nil
	}
	count := wholeCores(job)
	env := make([]string, len(threadVariables))
	for i, name := range threadVariables {
		env[i] = name + "=" + count
	}
	return env
}
