"""What operators say of diagnoses and alarms, and what the site learns from it."""
