"""Statistics and findings for a solution: data, never printing."""

from footpoint.diagnostics.diagnosis import Diagnosis, diagnose
from footpoint.diagnostics.findings import Code, Finding, Labels, Severity
from footpoint.diagnostics.inference import Inference, Intervals

__all__ = ["Code", "Diagnosis", "Finding", "Inference", "Intervals", "Labels", "Severity", "diagnose"]
