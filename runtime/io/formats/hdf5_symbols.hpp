#pragma once

#include <hdf5.h>

// A shared HDF5 brings some 30 other libraries, which a run without such a file should not wait for. So it is
// loaded at its first use, and these macros look up the names that Outcore and HDF5's own macros mention.

namespace outcore {

/// Only the holder of an Hdf5Lock may call this, since the first such lock loads the library.
void* find_in_hdf5(const char* name) noexcept;

}  // namespace outcore

// NOLINTBEGIN(*-identifier-naming, bugprone-macro-parentheses)
#define OUTCORE_HDF5(name) (*reinterpret_cast<decltype(&name)>(outcore::find_in_hdf5(#name)))

#ifdef H5Lvisit
#define H5Lvisit1 OUTCORE_HDF5(H5Lvisit1)
#define H5Lvisit2 OUTCORE_HDF5(H5Lvisit2)
#else
#define H5Lvisit OUTCORE_HDF5(H5Lvisit)
#endif
// From HDF5 2.0 on, the macros for constants test these two before they call H5open.
#define H5_libinit_g OUTCORE_HDF5(H5_libinit_g)
#define H5_libterm_g OUTCORE_HDF5(H5_libterm_g)

#define H5Aexists OUTCORE_HDF5(H5Aexists)
#define H5Aexists_by_name OUTCORE_HDF5(H5Aexists_by_name)
#define H5Aget_space OUTCORE_HDF5(H5Aget_space)
#define H5Aget_type OUTCORE_HDF5(H5Aget_type)
#define H5Aiterate2 OUTCORE_HDF5(H5Aiterate2)
#define H5Aopen OUTCORE_HDF5(H5Aopen)
#define H5Aread OUTCORE_HDF5(H5Aread)
#define H5Dcreate2 OUTCORE_HDF5(H5Dcreate2)
#define H5Dget_create_plist OUTCORE_HDF5(H5Dget_create_plist)
#define H5Dget_offset OUTCORE_HDF5(H5Dget_offset)
#define H5Dget_space OUTCORE_HDF5(H5Dget_space)
#define H5Dget_storage_size OUTCORE_HDF5(H5Dget_storage_size)
#define H5Dget_type OUTCORE_HDF5(H5Dget_type)
#define H5Dread OUTCORE_HDF5(H5Dread)
#define H5Eclear2 OUTCORE_HDF5(H5Eclear2)
#define H5Eget_auto2 OUTCORE_HDF5(H5Eget_auto2)
#define H5Eset_auto2 OUTCORE_HDF5(H5Eset_auto2)
#define H5Ewalk2 OUTCORE_HDF5(H5Ewalk2)
#define H5Fcreate OUTCORE_HDF5(H5Fcreate)
#define H5Fflush OUTCORE_HDF5(H5Fflush)
#define H5Fopen OUTCORE_HDF5(H5Fopen)
#define H5Idec_ref OUTCORE_HDF5(H5Idec_ref)
#define H5Iget_type OUTCORE_HDF5(H5Iget_type)
#define H5Iinc_ref OUTCORE_HDF5(H5Iinc_ref)
#define H5Oopen OUTCORE_HDF5(H5Oopen)
#define H5Pcreate OUTCORE_HDF5(H5Pcreate)
#define H5Pget_chunk OUTCORE_HDF5(H5Pget_chunk)
#define H5Pget_external_count OUTCORE_HDF5(H5Pget_external_count)
#define H5Pget_filter2 OUTCORE_HDF5(H5Pget_filter2)
#define H5Pget_layout OUTCORE_HDF5(H5Pget_layout)
#define H5Pget_nfilters OUTCORE_HDF5(H5Pget_nfilters)
#define H5Pset_alloc_time OUTCORE_HDF5(H5Pset_alloc_time)
#define H5Pset_create_intermediate_group OUTCORE_HDF5(H5Pset_create_intermediate_group)
#define H5Pset_elink_cb OUTCORE_HDF5(H5Pset_elink_cb)
#define H5Pset_fapl_stdio OUTCORE_HDF5(H5Pset_fapl_stdio)
#define H5Pset_file_locking OUTCORE_HDF5(H5Pset_file_locking)
#define H5Pset_fill_time OUTCORE_HDF5(H5Pset_fill_time)
#define H5Pset_obj_track_times OUTCORE_HDF5(H5Pset_obj_track_times)
#define H5Screate_simple OUTCORE_HDF5(H5Screate_simple)
#define H5Sget_simple_extent_dims OUTCORE_HDF5(H5Sget_simple_extent_dims)
#define H5Sget_simple_extent_npoints OUTCORE_HDF5(H5Sget_simple_extent_npoints)
#define H5Sselect_hyperslab OUTCORE_HDF5(H5Sselect_hyperslab)
#define H5Tcopy OUTCORE_HDF5(H5Tcopy)
#define H5Tcreate OUTCORE_HDF5(H5Tcreate)
#define H5Tget_class OUTCORE_HDF5(H5Tget_class)
#define H5Tget_ebias OUTCORE_HDF5(H5Tget_ebias)
#define H5Tget_member_index OUTCORE_HDF5(H5Tget_member_index)
#define H5Tget_member_offset OUTCORE_HDF5(H5Tget_member_offset)
#define H5Tget_member_type OUTCORE_HDF5(H5Tget_member_type)
#define H5Tget_nmembers OUTCORE_HDF5(H5Tget_nmembers)
#define H5Tget_order OUTCORE_HDF5(H5Tget_order)
#define H5Tget_precision OUTCORE_HDF5(H5Tget_precision)
#define H5Tget_sign OUTCORE_HDF5(H5Tget_sign)
#define H5Tget_size OUTCORE_HDF5(H5Tget_size)
#define H5Tget_super OUTCORE_HDF5(H5Tget_super)
#define H5Tinsert OUTCORE_HDF5(H5Tinsert)
#define H5Tis_variable_str OUTCORE_HDF5(H5Tis_variable_str)
#define H5check_version OUTCORE_HDF5(H5check_version)
#define H5free_memory OUTCORE_HDF5(H5free_memory)
#define H5open OUTCORE_HDF5(H5open)
#define H5P_CLS_DATASET_CREATE_ID_g OUTCORE_HDF5(H5P_CLS_DATASET_CREATE_ID_g)
#define H5P_CLS_FILE_ACCESS_ID_g OUTCORE_HDF5(H5P_CLS_FILE_ACCESS_ID_g)
#define H5P_CLS_LINK_ACCESS_ID_g OUTCORE_HDF5(H5P_CLS_LINK_ACCESS_ID_g)
#define H5P_CLS_LINK_CREATE_ID_g OUTCORE_HDF5(H5P_CLS_LINK_CREATE_ID_g)
#define H5T_IEEE_F32LE_g OUTCORE_HDF5(H5T_IEEE_F32LE_g)
#define H5T_IEEE_F64LE_g OUTCORE_HDF5(H5T_IEEE_F64LE_g)
// NOLINTEND(*-identifier-naming, bugprone-macro-parentheses)
